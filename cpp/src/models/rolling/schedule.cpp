#include "models/rolling/schedule.hpp"

#include <cmath>
#include <numbers>

#include "kernels/simd.hpp"

namespace leastwise::rolling {

Schedule::Schedule(const Windows& windows, Index rows)
    : rows_(rows),
      ends_(windows.timeline.ends),
      times_(windows.timeline.times),
      cutoffs_(windows.cutoffs),
      length_(windows.length),
      rate_(windows.halflife > 0 ? std::numbers::ln2 / windows.halflife : 0),
      decay_times_(times_ && !windows.halflife_in_rows) {
  if (length_ < 0 || !(windows.halflife >= 0) || (cutoffs_ && !times_))
    throw std::invalid_argument("The windows' length or half-life is not valid.");
  windows.timeline.check(rows);
}

std::vector<Segment> Schedule::segments() const {
  // A short table is cut finer, to fill the lanes. A segment's weights are those at its first
  // window, so those of later rows must not outgrow the range of a double.
  const Index most_windows = std::clamp<Index>((rows_ - 1) / simd::lanes + 1, 8, longest_run);
  constexpr Index most_rows = 4096;
  constexpr double most_growth = 100;
  std::vector<Segment> segments;
  Range series{0, 0};
  for (const Index end : ends_) {
    series = {series.end, end};
    if (series.size() == 0) continue;
    Range window = next({series.begin, series.begin}, end);
    Segment open{window, series.begin, 1, window.begin, series};
    while (window.end < end) {
      const Index fresh = window.end;
      window = next(window, end);
      if (open.windows < most_windows && window.begin <= open.first.end &&
          window.end - open.first.end + window.begin - open.first.begin <= most_rows &&
          (!decays() || log_decay(window.end - 1, open.first.end - 1) <= most_growth)) {
        ++open.windows;
        open.core = window.begin;
      } else {
        segments.push_back(open);
        open = {window, fresh, 1, window.begin, series};
      }
    }
    segments.push_back(open);
  }
  return segments;
}

}  // namespace leastwise::rolling
