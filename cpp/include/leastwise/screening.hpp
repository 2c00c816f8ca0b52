// Quick looks at a table's values before it is fitted.
#pragma once

#include "leastwise/data.hpp"

namespace leastwise {

/// The columns that hold NaN or infinity.
std::vector<Index> columns_not_finite(const Table& table);

/// Whether every value is above zero and finite.
bool all_positive(const Table& table);

/// The row that looks like a spreadsheet's totals, or −1. It is among the first or last few rows
/// that are not blank. In every column, of at least two, it is the sum of five or more other rows,
/// and in one it is the largest. A few rows at the ends, such as averages, may lie outside the sum.
/// Gaps count as zero.
Index find_totals(const Table& table);

}  // namespace leastwise
