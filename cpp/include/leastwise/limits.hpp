// Whether a sandwich's variances stand clear of their rounding.
#pragma once

#include "leastwise/solution.hpp"

namespace leastwise {

/// The whitened variance, over σ², that the rounding of a large fitted level could pass for. It is
/// zero where the solution has no residual deviation.
double level_rounding(const Solution& solution, Index response);

/// Whether every eigenvalue of a symmetric matrix is above `least`.
bool exceeds(Matrix<double> matrix, double least);

}  // namespace leastwise
