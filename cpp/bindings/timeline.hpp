// Views a Python `Timeline`.
#pragma once

#include "convert.hpp"
#include "leastwise/timeline.hpp"

namespace leastwise::bindings {

class TimelineArgument {
 public:
  /// Refuses one that does not describe `rows` rows.
  TimelineArgument(py::handle timeline, Index rows) : ends_(timeline.attr("ends")) {
    view.ends = view_of(ends_);
    if (const py::object times = timeline.attr("times"); !times.is_none())
      view.times = per_row(times_.emplace(times), rows);
    view.check(rows);
  }

  Timeline view;

 private:
  ArrayOf<Index> ends_;
  std::optional<ArrayOf<Index>> times_;
};

}  // namespace leastwise::bindings
