// The sums that one step of iterative refinement needs.
#pragma once

#include "leastwise/moments.hpp"

namespace leastwise {

struct ResidualModel {
  std::vector<double> slopes;
  DoubleDouble bias;
};

/// The error of `residual_sums`, relative to the product of the two columns' norms.
inline constexpr double residual_sum_error = 0x1p-51;

/// With r = y − bias − x·slopes on scaled columns, computed in twice the precision (Ogita, Rump and
/// Oishi 2005), each response's column holds Σ w r (x − center), then Σ w r, then Σ w r².
Matrix<double> residual_sums(Batches batches, std::span<const double> scale, double weight_scale,
                             std::span<const double> center, std::span<const ResidualModel> models);

}  // namespace leastwise
