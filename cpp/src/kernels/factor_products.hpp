// Linear functions of tables with factors, at a cost that does not grow with their levels.
#pragma once

#include "leastwise/predict.hpp"

namespace leastwise {

/// Writes (x − center)·slopes for one response and `rows` rows from `first` on. Each factor's
/// dummy columns together take one look-up a row.
void multiply_with_factors(const Table& x, const LinearFunction& h, Index first, Index rows,
                           double* out);

}  // namespace leastwise
