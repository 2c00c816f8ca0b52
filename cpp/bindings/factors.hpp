// From Python's `Labels` to the core's views of factors and of their effects.
#pragma once

#include "convert.hpp"
#include "leastwise/absorption.hpp"

namespace leastwise::bindings {

/// Views `Labels`, which the caller keeps alive. Each row in use must have a level.
std::vector<CodedFactor> factors_of(py::handle rows, py::handle labels);

/// What `Rows.effects` holds.
struct RowEffects {
  /// Makes the first `width` columns read less their effects. The table has no selection yet.
  void attach(Table& table) const;

  Effects view;
  Index rows;
  Index width;
  py::object absorption, labels;
};

}  // namespace leastwise::bindings
