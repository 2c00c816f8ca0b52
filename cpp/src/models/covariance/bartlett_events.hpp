// Two rows at lag l lie together in lags + 1 − l windows of lags + 1 steps, which is the Bartlett
// weight. So the weighted sum over pairs is the sum of the squares of the windows' sums. Those
// change only when a row enters or leaves, so neither lags nor gaps add to the cost.
#pragma once

#include "leastwise/timeline.hpp"

namespace leastwise {

class BartlettEvents {
 public:
  struct Event {
    Index entering;  ///< A row, which enters if `enters`.
    Index leaving;
    bool enters;
    bool leaves;
    Index windows;  ///< How many hold just the rows that are then inside.
  };

  /// The events from when row `first` enters until row `last` does.
  BartlettEvents(const Timeline& timeline, Index lags, Index first, Index last)
      : timeline_(timeline),
        length_(lags + 1),
        last_(last),
        series_(std::ranges::upper_bound(timeline.ends, first) - timeline.ends.begin()),
        end_(timeline.ends[series_]),
        entering_(first),
        leaving_(first) {
    const Index begin = series_ ? timeline.ends[series_ - 1] : 0;
    while (leaving_ > begin && timeline.time(first) - timeline.time(leaving_ - 1) <= length_)
      --leaving_;
    enter_at_ = timeline.time(first);
    leave_at_ = timeline.time(leaving_) + length_;
  }

  /// The rows that are inside run from here up to the next to enter.
  Index first_inside() const { return leaving_; }
  Index next_to_enter() const { return entering_; }

  bool done() const { return entering_ == last_ && enter_at_ <= leave_at_; }

  Event next() {
    if (leaving_ == end_) {
      while (timeline_.ends[series_] == leaving_) ++series_;
      end_ = timeline_.ends[series_];
      enter_at_ = timeline_.time(entering_);
      leave_at_ = enter_at_ + length_;
    }
    const Index now = std::min(enter_at_, leave_at_);
    Event event{std::min(entering_, end_ - 1), leaving_, enter_at_ == now, leave_at_ == now, 0};
    entering_ += event.enters;
    leaving_ += event.leaves;
    enter_at_ = entering_ < end_ ? timeline_.time(entering_) : never;
    leave_at_ = leaving_ < end_ ? timeline_.time(leaving_) + length_ : never;
    if (leaving_ < entering_) event.windows = std::min(enter_at_, leave_at_) - now;
    return event;
  }

  /// Passes over up to `most` events in which the next row enters, the next one leaves, and one
  /// window holds the result, as most do where rows are consecutive. Returns how many there were.
  Index skip_steady(Index most) {
    if (timeline_.times || enter_at_ != leave_at_ || enter_at_ == never) return 0;
    const Index count = std::clamp<Index>(std::min(end_, last_) - entering_ - 1, 0, most);
    for (Index* value : {&entering_, &leaving_, &enter_at_, &leave_at_}) *value += count;
    return count;
  }

 private:
  static constexpr Index never = INT64_MAX;

  Timeline timeline_;
  Index length_;
  Index last_;
  Index series_;
  Index end_;
  Index entering_;
  Index leaving_;
  Index enter_at_;
  Index leave_at_;
};

}  // namespace leastwise
