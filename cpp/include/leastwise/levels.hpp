// What the rows say about the levels of some factors, apart from any other column.
//
// The factors' levels are numbered one after another, so a vector "by level" has the first factor's
// and then the second's. A level may have no rows. Codes are subject to the table's selection.
#pragma once

#include <span>

#include "leastwise/data.hpp"

namespace leastwise {

struct CodedFactor {
  const std::int32_t* codes;  ///< From 0 to `levels` − 1, in each row that is used.
  Index levels;
};

using Factors = std::span<const CodedFactor>;

/// Throws `std::invalid_argument` for a code that is out of range, which nothing else checks.
void check_levels(const Table& rows, Factors factors);

/// How many rows each level has, a row counting `frequency` times. Batches merge by adding.
std::vector<double> count_levels(const Table& rows, Factors factors,
                                 const std::optional<Column>& frequency = {});

/// Factors × levels: the exclusive or of the codes of each level's rows, which for a level of one
/// row are that row's. Batches merge by exclusive or.
Matrix<std::int32_t> level_partners(const Table& rows, Factors factors);

/// Removes the row of each level that has only one, until none has. Returns the counts that remain.
std::vector<double> drop_singletons(std::span<const Index> levels, std::vector<double> counts,
                                    Matrix<std::int32_t> partners);

/// The stored rows whose levels all have a positive count.
std::vector<Index> rows_of_levels(const Table& rows, Factors factors,
                                  std::span<const double> counts);

/// The level of `outer` that each level of `inner` lies in, or −1 where it has no rows. It is empty
/// if some level lies in two.
std::vector<std::int32_t> enclosing_levels(const Table& rows, CodedFactor inner, CodedFactor outer);

/// The total weight of each distinct pair of levels of two factors, by level of the first.
struct Pairs {
  std::vector<Index> starts;  ///< Level l has the entries from `starts[l]` to `starts[l + 1]`.
  Matrix<std::int32_t> partners;
  Matrix<double> weights;
};

/// How the levels meet: the cross-products of the factors' dummies, apart from the diagonal.
struct LevelGraph {
  std::vector<Index> levels;  ///< Of each factor.
  /// For each two factors, in the order (1, 0), (2, 0), (2, 1)… The one with more levels is first
  /// within the pairs, or else the earlier one.
  std::vector<Pairs> pairs;
  double least_weight = 1;  ///< Of a row.
};

/// The weights must be positive.
LevelGraph level_graph(const Dataset& data, Factors factors);

/// The graph of the rows of both.
LevelGraph merged(const LevelGraph& first, const LevelGraph& second);

/// For each two factors, in the order of `LevelGraph::pairs`, the connected group of each level of
/// the earlier and then of the later. Groups count from 0, and a level with no rows has −1.
struct Connections {
  std::vector<Index> levels;
  std::vector<Index> used;  ///< How many levels of each factor have rows.
  std::vector<std::vector<std::int32_t>> groups;
  std::vector<Index> group_counts;
};

/// `counts` are positive for the levels that have rows.
Connections connections_of(const LevelGraph& graph, std::span<const double> counts);

/// The rank of the dummies of the `chosen` factors, in increasing order. It is exact for one or
/// two, and never too small for more.
Index effects_rank(const Connections& connections, std::span<const Index> chosen);

}  // namespace leastwise
