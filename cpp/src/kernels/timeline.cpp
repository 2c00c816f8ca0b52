#include "leastwise/timeline.hpp"

#include <bit>
#include <numeric>

#include "kernels/grouping.hpp"
#include "runtime/parallel.hpp"

namespace leastwise {
namespace {

struct Timed {
  Index time;
  Index row;
};

/// A stable sort by time: by digits from the lowest, over the bits in which the times differ.
void sort_by_time(Index* times, Index* rows, Index count) {
  std::vector<Timed> items(count);
  for (Index i = 0; i < count; ++i) items[i] = {times[i], rows[i]};
  if (count < 256) {
    std::ranges::stable_sort(items, {}, &Timed::time);
  } else {
    const auto least = static_cast<std::uint64_t>(*std::min_element(times, times + count));
    const auto key = [=](const Timed& item) {
      return static_cast<std::uint64_t>(item.time) - least;
    };
    std::uint64_t varying = 0;
    for (const Timed& item : items) varying |= key(item);
    constexpr int bits = 11, mask = (1 << bits) - 1;
    std::vector<Timed> sorted(count);
    for (int shift = std::countr_zero(varying); shift < 64 && varying >> shift; shift += bits) {
      check_interrupt();
      Index starts[mask + 2] = {};
      for (const Timed& item : items) ++starts[(key(item) >> shift & mask) + 1];
      std::partial_sum(starts, starts + mask + 1, starts);
      for (const Timed& item : items) sorted[starts[key(item) >> shift & mask]++] = item;
      items.swap(sorted);
    }
  }
  for (Index i = 0; i < count; ++i) times[i] = items[i].time, rows[i] = items[i].row;
}

/// Runs `visit(begin, end)` for each series.
template <class Visit>
void for_each_series(std::span<const Index> ends, const Visit& visit) {
  const Index count = std::ssize(ends);
  if (count == 0) return;
  const Index share = std::max<Index>(1, count * 50'000 / std::max<Index>(ends.back(), 1));
  parallel_ranges(count, share, [&](Index first, Index last) {
    for (Index s = first; s < last; ++s) visit(s ? ends[s - 1] : 0, ends[s]);
  });
}

}  // namespace

void Timeline::check(Index rows) const {
  Index begin = 0;
  for (const Index end : ends) {
    if (end < begin || end > rows || (times && !std::is_sorted(times + begin, times + end)))
      throw std::invalid_argument("The rows must come series by series, in time order.");
    begin = end;
  }
  if (begin != rows) throw std::invalid_argument("The series must cover the rows.");
}

TimeOrder order_in_time(const std::int32_t* series, Index count, const Index* times, Index rows) {
  TimeOrder order;
  order.ends.assign(count, series ? 0 : rows);
  bool sorted = true;
  if (series) {
    check_groups(series, rows, count);
    sorted = std::is_sorted(series, series + rows);
    if (sorted) {
      for (Index s = 0; s < count; ++s)
        order.ends[s] = std::upper_bound(series, series + rows, s) - series;
    } else {
      for (Index i = 0; i < rows; ++i) ++order.ends[series[i]];
      std::partial_sum(order.ends.begin(), order.ends.end(), order.ends.begin());
    }
  }
  for (Index s = 0; times && sorted && s < count; ++s)
    sorted = std::is_sorted(times + (s ? order.ends[s - 1] : 0), times + order.ends[s]);
  if (!sorted) {
    order.rows = {rows, 1};
    order.times = {rows, times != nullptr};
    Index *const new_rows = order.rows.data(), *const new_times = order.times.data();
    std::vector<Index> next(count);
    std::copy_n(order.ends.begin(), count - 1, next.begin() + 1);
    for (Index i = 0; i < rows; ++i) {
      const Index place = next[series ? series[i] : 0]++;
      new_rows[place] = i;
      if (times) new_times[place] = times[i];
    }
    if (!times) return order;
    for_each_series(order.ends, [=](Index begin, Index end) {
      if (!std::is_sorted(new_times + begin, new_times + end))
        sort_by_time(new_times + begin, new_rows + begin, end - begin);
    });
    times = new_times;
  }
  for (Index s = 0; times && s < count && order.repeat < 0; ++s) {
    const Index* const end = times + order.ends[s];
    const Index* const found = std::adjacent_find(times + (s ? order.ends[s - 1] : 0), end);
    if (found != end) order.repeat = found + 1 - times;
  }
  return order;
}

void find_earlier(const Timeline& timeline, Index steps, Index* out) {
  for_each_series(timeline.ends, [&](Index begin, Index end) {
    for (Index row = begin, other = begin; row < end; ++row) {
      while (other + 1 < end && timeline.time(row) - timeline.time(other) > steps) ++other;
      out[row] = timeline.time(row) - timeline.time(other) == steps ? other : -1;
    }
  });
}

}  // namespace leastwise
