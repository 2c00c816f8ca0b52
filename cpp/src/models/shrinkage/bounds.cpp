#include <cmath>

#include "leastwise/shrinkage.hpp"

namespace leastwise {

void Bounds::check(Index predictors, const Scaling& scaling) const {
  if (lower.empty() && upper.empty()) return;
  if (std::ssize(lower) != predictors || std::ssize(upper) != predictors)
    throw std::invalid_argument("Each predictor needs a lower and an upper bound.");
  for (Index j = 0; j < predictors; ++j) {
    if (!(lower[j] <= upper[j] && lower[j] < HUGE_VAL && upper[j] > -HUGE_VAL))
      throw std::invalid_argument("No slope lies within the bounds of predictor " +
                                  std::to_string(j + 1) + ".");
    if (j < std::ssize(scaling.penalty_factor) && std::isinf(scaling.penalty_factor[j]) &&
        (lower[j] > 0 || upper[j] < 0))
      throw std::invalid_argument("An infinite penalty factor holds predictor " +
                                  std::to_string(j + 1) + " at zero, which its bounds exclude.");
  }
}

void Bounds::snap(Matrix<double>& slopes) const {
  for (Index k = 0; k < slopes.columns(); ++k)
    for (Index j = 0; j < std::ssize(lower); ++j) {
      double& slope = slopes(j, k);
      const double rounding = 1e-15 * std::abs(slope);
      slope = slope - rounding <= lower[j]   ? lower[j]
              : slope + rounding >= upper[j] ? upper[j]
                                             : slope;
    }
}

}  // namespace leastwise
