// The distinct pairs of levels, by a counting sort on one factor.
#include "models/absorption/graph.hpp"

#include <numeric>

#include "kernels/reader.hpp"
#include "models/selections.hpp"

namespace leastwise {
namespace {

template <class T>
void shrink(Matrix<T>& values, Index size) {
  if (2 * size > values.size()) return values.crop(size, 1);
  Matrix<T> smaller(size, 1);
  std::copy_n(values.data(), size, smaller.data());
  values = std::move(smaller);
}

/// `each(visit)` must call `visit(level, partner, weight)` for the same entries every time.
template <class Each>
Pairs distinct_pairs(Index levels, Index partner_levels, const Each& each) {
  Pairs pairs{std::vector<Index>(levels + 2), {}, {}};
  Index* const starts = pairs.starts.data();
  each([=](Index level, std::int32_t, double) { ++starts[level + 2]; });
  std::partial_sum(starts, starts + levels + 2, starts);
  pairs.partners = {starts[levels + 1], 1};
  pairs.weights = {starts[levels + 1], 1};
  std::int32_t* const partners = pairs.partners.data();
  double* const weights = pairs.weights.data();
  each([=](Index level, std::int32_t partner, double weight) {
    const Index place = starts[level + 1]++;
    partners[place] = partner;
    weights[place] = weight;
  });
  check_interrupt();

  std::vector<Index> place_of(partner_levels, -1);
  Index size = 0;
  for (Index level = 0, entry = 0; level < levels; ++level) {
    const Index start = starts[level] = size;
    for (const Index end = starts[level + 1]; entry < end; ++entry) {
      const std::int32_t partner = partners[entry];
      if (place_of[partner] >= start) {
        weights[place_of[partner]] += weights[entry];
      } else {
        partners[size] = partner;
        weights[size] = weights[entry];
        place_of[partner] = size++;
      }
    }
  }
  starts[levels] = size;
  pairs.starts.pop_back();
  shrink(pairs.partners, size);
  shrink(pairs.weights, size);
  return pairs;
}

/// Calls `visit(stored_row, weight)` for each row.
template <class Visit>
void for_each_row(const Dataset& data, const Visit& visit) {
  constexpr Index step = 512;
  double weights[step];
  std::fill_n(weights, step, 1.0);
  const Index* const selection = data.table.selection;
  for (Index first = 0; first < data.rows(); first += step) {
    const Index count = std::min(step, data.rows() - first);
    if (data.weights) read_column(data.table, *data.weights, first, count, weights);
    for (Index i = 0; i < count; ++i)
      visit(selection ? selection[first + i] : first + i, weights[i]);
  }
}

}  // namespace

LevelGraph level_graph(const Dataset& data, Factors factors) {
  LevelGraph graph{levels_of(factors), {}, data.weights ? HUGE_VAL : 1};
  if (data.weights)
    for_each_row(data,
                 [&](Index, double w) { graph.least_weight = std::min(graph.least_weight, w); });
  const auto both = factor_pairs(graph.levels);
  graph.pairs.resize(both.size());
  share_if_long(data.rows(), std::ssize(both), [&](Index k) {
    const CodedFactor a = factors[both[k].first], b = factors[both[k].second];
    graph.pairs[k] = distinct_pairs(a.levels, b.levels, [&](const auto& visit) {
      for_each_row(data, [=](Index row, double w) { visit(a.codes[row], b.codes[row], w); });
    });
  });
  return graph;
}

LevelGraph merged(const LevelGraph& first, const LevelGraph& second) {
  if (first.levels != second.levels)
    throw std::invalid_argument("These graphs have different levels, so they cannot be merged.");
  LevelGraph graph{first.levels, {}, std::min(first.least_weight, second.least_weight)};
  for (const auto& both : factor_pairs(graph.levels)) {
    const Index levels = graph.levels[both.first], k = std::ssize(graph.pairs);
    graph.pairs.push_back(distinct_pairs(levels, graph.levels[both.second], [&](const auto& visit) {
      for (const LevelGraph* part : {&first, &second}) {
        const Pairs& pairs = part->pairs[k];
        for (Index level = 0; level < levels; ++level)
          for (Index e = pairs.starts[level]; e < pairs.starts[level + 1]; ++e)
            visit(level, pairs.partners(e, 0), pairs.weights(e, 0));
      }
    }));
  }
  return graph;
}

}  // namespace leastwise
