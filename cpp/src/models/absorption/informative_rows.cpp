#include "models/absorption/informative_rows.hpp"

#include <array>

#include "models/absorption/graph.hpp"
#include "models/selections.hpp"

namespace leastwise {

InformativeRows informative_rows(const Table& table, Factors factors, std::span<const Side> sides,
                                 std::span<const double> copies) {
  const std::vector<Index> offsets = level_offsets(levels_of(factors));
  const Index count = std::ssize(factors);
  const auto level_of = [&](Index f, Index i) {
    return offsets[f] + factors[f].codes[stored_row(table, i)];
  };
  const auto copies_of = [&](Index i) {
    return copies.empty() ? 1 : static_cast<Index>(copies[i]);
  };
  std::vector<std::array<Index, 3>> by_side(offsets.back());
  share_if_long(table.rows, count, [&](Index f) {
    for (Index i = 0; i < table.rows; ++i) by_side[level_of(f, i)][Index(sides[i])] += copies_of(i);
  });
  const auto rows_in = [&](Index l) { return by_side[l][0] + by_side[l][1] + by_side[l][2]; };
  const auto is_exact = [&](Index l) {
    const Index rows = rows_in(l);
    return rows == 1 || (rows > 0 && std::max(by_side[l][0], by_side[l][1]) == rows);
  };

  InformativeRows result;
  std::vector<std::uint8_t> left_out(table.rows), queued(offsets.back());
  std::vector<std::pair<Index, Index>> queue;
  const auto consider = [&](Index f, Index level) {
    if (is_exact(level) && !std::exchange(queued[level], true)) queue.emplace_back(f, level);
  };
  for (Index f = 0; f < count; ++f)
    for (Index level = offsets[f]; level < offsets[f + 1]; ++level) consider(f, level);
  if (queue.empty()) return result;

  // Each level's rows as a linked list, in which i + 1 stands for row i.
  std::vector<Index> heads(offsets.back());
  Matrix<Index> next(table.rows, count);
  share_if_long(table.rows, count, [&](Index f) {
    for (Index i = 0; i < table.rows; ++i) next(i, f) = std::exchange(heads[level_of(f, i)], i + 1);
  });
  for (std::size_t k = 0; k < queue.size(); ++k) {
    const auto [factor, level] = queue[k];
    (rows_in(level) == 1 ? result.singletons : result.perfect) += rows_in(level);
    for (Index i = heads[level] - 1; i >= 0; i = next(i, factor) - 1) {
      if (std::exchange(left_out[i], true)) continue;
      for (Index f = 0; f < count; ++f) {
        by_side[level_of(f, i)][Index(sides[i])] -= copies_of(i);
        consider(f, level_of(f, i));
      }
    }
  }
  result.rows.reserve(table.rows);
  for (Index i = 0; i < table.rows; ++i)
    if (!left_out[i]) result.rows.push_back(stored_row(table, i));
  return result;
}

}  // namespace leastwise
