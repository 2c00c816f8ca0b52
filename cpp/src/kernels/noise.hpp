// How much of a column's last digits may be rounding, which decides what counts as aliased.
#pragma once

#include "leastwise/data.hpp"

namespace leastwise {

/// For each column, the `input_noise` of its type. Whole numbers within a narrow type's exact
/// range, such as years in float32, have not been rounded, so they count as float64.
std::vector<double> column_noise(const Table& table);

}  // namespace leastwise
