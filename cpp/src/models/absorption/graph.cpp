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

/// Fills `pairs`, which has room, with the distinct ones of the entries that `each(visit)` gives to
/// `visit(level, partner, weight)`, in order of level.
template <class Each>
Pairs add_up(Pairs& pairs, Index levels, Index partner_levels, const Each& each) {
  std::vector<Index> starts(levels + 1), places(partner_levels, -1);
  std::int32_t* const partners = pairs.partners.data();
  double* const weights = pairs.weights.data();
  Index size = 0, start = 0, next = 0;
  each([&](Index level, std::int32_t partner, double weight) __attribute__((always_inline)) {
    while (next <= level) starts[next++] = start = size;
    if (places[partner] >= start) return void(weights[places[partner]] += weight);
    partners[size] = partner;
    weights[size] = weight;
    places[partner] = size++;
  });
  std::fill(starts.begin() + next, starts.end(), size);
  shrink(pairs.partners, size);
  shrink(pairs.weights, size);
  return {std::move(starts), std::move(pairs.partners), std::move(pairs.weights)};
}

/// The same for `count` entries in any order, which `each` must give alike every time.
template <class Each>
Pairs sort_and_add_up(Index count, Index levels, Index partner_levels, const Each& each) {
  Pairs sorted{std::vector<Index>(levels + 2), {count, 1}, {count, 1}};
  Index* const starts = sorted.starts.data();
  each([=](Index level, std::int32_t, double) { ++starts[level + 2]; });
  std::partial_sum(starts, starts + levels + 2, starts);
  std::int32_t* const partners = sorted.partners.data();
  double* const weights = sorted.weights.data();
  each([=](Index level, std::int32_t partner, double weight) {
    const Index place = starts[level + 1]++;
    partners[place] = partner;
    weights[place] = weight;
  });
  check_interrupt();
  return add_up(sorted, levels, partner_levels,
                [=](const auto& visit) __attribute__((always_inline)) {
                  for (Index level = 0; level < levels; ++level)
                    for (Index e = starts[level], end = starts[level + 1]; e < end; ++e)
                      visit(level, partners[e], weights[e]);
                });
}

bool is_sorted(const Table& rows, const std::int32_t* codes) {
  for (Index first = 1; first < rows.rows; first += 4096) {
    int falls = 0;
    for (Index i = first, end = std::min(rows.rows, first + 4096); i < end; ++i)
      falls |= codes[stored_row(rows, i)] < codes[stored_row(rows, i - 1)];
    if (falls) return false;
  }
  return true;
}

/// Calls `visit(stored_row, weight)` for each row.
template <class Visit>
LEASTWISE_INLINE void for_each_row(const Dataset& data, const Visit& visit) {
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
  LevelGraph graph{levels_of(factors), {}, 1};
  if (data.weights) {
    double least = HUGE_VAL;
    for_each_row(data, [&](Index, double w) { least = w < least ? w : least; });
    graph.least_weight = least;
  }
  const auto both = factor_pairs(graph.levels);
  graph.pairs.resize(both.size());
  share_if_long(data.rows(), std::ssize(both), [&](Index k) {
    const CodedFactor a = factors[both[k].first], b = factors[both[k].second];
    const auto each = [&](const auto& visit) __attribute__((always_inline)) {
      for_each_row(data, [&](Index row, double w) __attribute__((always_inline)) {
        visit(a.codes[row], b.codes[row], w);
      });
    };
    if (!is_sorted(data.table, a.codes))
      return void(graph.pairs[k] = sort_and_add_up(data.rows(), a.levels, b.levels, each));
    Pairs room{{}, {data.rows(), 1}, {data.rows(), 1}};
    graph.pairs[k] = add_up(room, a.levels, b.levels, each);
  });
  return graph;
}

LevelGraph merged(const LevelGraph& first, const LevelGraph& second) {
  if (first.levels != second.levels)
    throw std::invalid_argument("These graphs have different levels, so they cannot be merged.");
  LevelGraph graph{first.levels, {}, std::min(first.least_weight, second.least_weight)};
  for (const auto& both : factor_pairs(graph.levels)) {
    const Index levels = graph.levels[both.first], k = std::ssize(graph.pairs);
    const Index count = first.pairs[k].starts.back() + second.pairs[k].starts.back();
    graph.pairs.push_back(
        sort_and_add_up(count, levels, graph.levels[both.second], [&](const auto& visit) {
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
