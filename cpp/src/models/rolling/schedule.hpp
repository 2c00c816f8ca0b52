// Cuts the windows into segments, within which no row both enters and leaves.
#pragma once

#include "leastwise/rolling.hpp"

namespace leastwise::rolling {

/// The rows from `begin` up to `end`.
struct Range {
  Index begin;
  Index end;

  Index size() const { return end - begin; }
};

/// Consecutive windows of one series. All of them hold the rows of the core, so each is a suffix
/// of the rows before the core, the core, and a prefix of the rows after it.
struct Segment {
  Range first;    ///< The first window.
  Index fresh;    ///< The first row whose window that is.
  Index windows;  ///< How many there are.
  Index core;     ///< Where the last window begins. The core ends with the first window.
  Range series;
  Index singular = 0;  ///< Rows whose window proved singular.
  bool doubtful = false;

  Range shared() const { return {core, first.end}; }
};

/// The most windows in a segment, and the most rows that one lane adds up in a run.
inline constexpr Index longest_run = 128;

class Schedule {
 public:
  Schedule(const Windows& windows, Index rows);

  std::vector<Segment> segments() const;

  /// The window after `window`, in a series that has more rows.
  Range next(Range window, Index series_end) const {
    const Index row = window.end++;
    if (!times_)
      return {length_ ? std::max(window.begin, window.end - length_) : window.begin, window.end};
    while (window.end < series_end && times_[window.end] == times_[row]) ++window.end;
    if (cutoffs_)
      while (window.begin < row && times_[window.begin] <= cutoffs_[row]) ++window.begin;
    else if (length_)
      while (elapsed(window.begin, row) >= static_cast<std::uint64_t>(length_)) ++window.begin;
    return window;
  }

  bool decays() const { return rate_ > 0; }

  /// The logarithm of a row's decay by the time of row `now`, which may be the earlier one.
  double log_decay(Index row, Index now) const {
    if (!decay_times_) return rate_ * static_cast<double>(row - now);
    return row < now ? -rate_ * static_cast<double>(elapsed(row, now))
                     : rate_ * static_cast<double>(elapsed(now, row));
  }

 private:
  /// Unsigned, because nanoseconds that lie centuries apart would overflow.
  std::uint64_t elapsed(Index earlier, Index later) const {
    return static_cast<std::uint64_t>(times_[later]) - static_cast<std::uint64_t>(times_[earlier]);
  }

  Index rows_;
  std::span<const Index> ends_;
  const Index* times_;
  const Index* cutoffs_;
  Index length_;
  double rate_;
  bool decay_times_;
};

}  // namespace leastwise::rolling
