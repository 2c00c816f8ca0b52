// Connected groups of levels (Abowd, Creecy and Kramarz 2002), and the rank that they leave.
#include <numeric>

#include "models/absorption/graph.hpp"

namespace leastwise {
namespace {

class DisjointSets {
 public:
  explicit DisjointSets(Index size) : parent_(size) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  Index find(Index item) {
    while (parent_[item] != item) item = parent_[item] = parent_[parent_[item]];
    return item;
  }

  /// Returns whether they were apart.
  bool join(Index a, Index b) {
    a = find(a), b = find(b);
    parent_[std::max(a, b)] = std::min(a, b);
    return a != b;
  }

 private:
  std::vector<Index> parent_;
};

/// Writes the group of each leading level and of each partner, and returns the number of groups.
Index number_components(const Pairs& pairs, std::span<const double> partner_counts, Index apart,
                        std::int32_t* leading, std::int32_t* partners) {
  const Index levels = std::ssize(pairs.starts) - 1;
  DisjointSets sets(std::ssize(partner_counts));
  for (Index level = 0; level < levels && apart > 1; ++level)
    for (Index e = pairs.starts[level] + 1; e < pairs.starts[level + 1]; ++e)
      apart -= sets.join(pairs.partners(e - 1, 0), pairs.partners(e, 0));
  std::int32_t count = 0;
  for (Index p = 0; p < std::ssize(partner_counts); ++p) {
    const Index root = sets.find(p);
    partners[p] = partner_counts[p] <= 0 ? -1 : root == p ? count++ : partners[root];
  }
  for (Index level = 0; level < levels; ++level) {
    const Index start = pairs.starts[level];
    leading[level] = start < pairs.starts[level + 1] ? partners[pairs.partners(start, 0)] : -1;
  }
  return count;
}

/// The dimension of the functions of f's level that are also a function of g's plus one of h's,
/// as far as the groups show: each group's indicator is one, and those of g and h overlap.
Index shared_dimension(const Connections& connections, Index f, Index g, Index h) {
  const Index first = pair_index(f, g), second = pair_index(f, h);
  const Index split = connections.group_counts[first];
  if (g == h) return split;
  DisjointSets sets(split + connections.group_counts[second]);
  const std::int32_t* by_g = connections.groups[first].data() + connections.levels[g];
  const std::int32_t* by_h = connections.groups[second].data() + connections.levels[h];
  Index dimension = 0;
  for (Index level = 0; level < connections.levels[f]; ++level)
    if (by_g[level] >= 0) dimension += sets.join(by_g[level], split + by_h[level]);
  return dimension;
}

}  // namespace

Connections connections_of(const LevelGraph& graph, std::span<const double> counts) {
  const std::vector<Index>& levels = graph.levels;
  const std::vector<Index> offsets = level_offsets(levels);
  Connections connections{levels, {}, {}, {}};
  for (Index f = 0; f < std::ssize(levels); ++f)
    connections.used.push_back(std::count_if(counts.begin() + offsets[f],
                                             counts.begin() + offsets[f + 1],
                                             [](double count) { return count > 0; }));
  for (const auto& [f, g] : factor_pairs(levels)) {
    std::int32_t* groups = connections.groups.emplace_back(levels[f] + levels[g]).data();
    connections.group_counts.push_back(number_components(
        graph.pairs[pair_index(f, g)], counts.subspan(offsets[g], levels[g]), connections.used[g],
        groups + (f < g ? 0 : levels[g]), groups + (f < g ? levels[f] : 0)));
  }
  return connections;
}

Index effects_rank(const Connections& connections, std::span<const Index> chosen) {
  Index rank = 0;
  for (Index k = 0; k < std::ssize(chosen); ++k) {
    Index shared = 0;
    for (Index i = 0; i < k; ++i)
      for (Index j = 0; j <= i; ++j)
        shared = std::max(shared, shared_dimension(connections, chosen[k], chosen[i], chosen[j]));
    rank += connections.used[chosen[k]] - shared;
  }
  return rank;
}

}  // namespace leastwise
