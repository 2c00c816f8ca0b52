// Finding things in a `LevelGraph`.
#pragma once

#include "kernels/level_sums.hpp"
#include "runtime/parallel.hpp"

namespace leastwise {

/// Where the pairs of two different factors are.
constexpr Index pair_index(Index f, Index g) {
  return f < g ? pair_index(g, f) : f * (f - 1) / 2 + g;
}

/// Whether the pairs of f and g are listed by the levels of f.
inline bool leads(std::span<const Index> levels, Index f, Index g) {
  return levels[f] > levels[g] || (levels[f] == levels[g] && f < g);
}

/// The factor that leads all others.
inline Index largest_factor(std::span<const Index> levels) {
  return std::max_element(levels.begin(), levels.end()) - levels.begin();
}

/// Each two factors, the leading one first, in the order of their pairs.
inline std::vector<std::pair<Index, Index>> factor_pairs(std::span<const Index> levels) {
  std::vector<std::pair<Index, Index>> pairs;
  for (Index f = 1; f < std::ssize(levels); ++f)
    for (Index g = 0; g < f; ++g)
      pairs.push_back(leads(levels, f, g) ? std::pair(f, g) : std::pair(g, f));
  return pairs;
}

/// Runs `task(i)` for each i below `count`, in parallel if each has enough rows to go through.
template <class Task>
void share_if_long(Index rows, Index count, const Task& task) {
  parallel_ranges(count, rows < 20'000 ? std::max<Index>(count, 1) : 1,
                  [&](Index first, Index last) {
                    for (Index i = first; i < last; ++i) task(i);
                  });
}

}  // namespace leastwise
