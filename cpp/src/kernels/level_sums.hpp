// Between rows and levels: adding rows to their levels' sums, and subtracting their levels'
// effects. A level's numbers are adjacent, so that all columns move at once, in the vector lanes.
#pragma once

#include <functional>

#include "kernels/reader.hpp"
#include "leastwise/levels.hpp"

namespace leastwise {

/// The number of each factor's first level, and then the number of levels.
std::vector<Index> level_offsets(std::span<const Index> levels);
std::vector<Index> levels_of(Factors factors);

/// Fills a panel with the rows from `first` on, and may add to the `totals` of its columns.
using PanelFiller = std::function<void(Index first, const PanelView& panel, double* totals)>;

/// A column for each level, with the sums over its rows of the `width` columns that `fill` gives,
/// padded with zeros. `rows` has the count and the selection, and a negative code skips its row.
/// `reader` says what memory `fill` will read. `totals`, if given, gains the totals of every chunk.
Matrix<double> sum_by_level(const Table& rows, Factors factors, Index width, const Reader& reader,
                            const PanelFiller& fill, double* totals = nullptr);

/// Subtracts from each column of `panel`, which holds the table's rows from `first` on, the effects
/// that the same one of `columns` names.
void subtract_effects(const Column* columns, const Index* selection, Index first,
                      const PanelView& panel);

}  // namespace leastwise
