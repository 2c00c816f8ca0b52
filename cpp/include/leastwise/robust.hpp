// M-estimation, with the scale estimated from the median absolute residual.
#pragma once

#include "leastwise/reweighted.hpp"

namespace leastwise {

enum class Loss { huber, tukey };

struct RobustOptions {
  Loss loss = Loss::huber;
  double tuning = 1.345;  ///< In units of the scale. The usual value for Tukey's loss is 4.685.
  bool intercept = true;
};

struct RobustFit {
  Solution solution;
  double deviation = 0;  ///< The covariance is `deviation² · root · rootᵀ` (Huber 1981).
  /// The median of √w · |residual|, over 0.6745. It is zero where most rows are fitted exactly.
  double scale = 0;
  double resolution = 0;  ///< Below this, √w · |residual| is only rounding.
  Index iterations = 0;
};

/// Solves Σ ψ(√w r / scale) √w x = 0 together with the scale's own equation. Weights are positive
/// inverse variances. Huber's loss starts from least squares, and Tukey's from the median fit.
/// Throws `NotConverged`, `NotFinite` or `std::invalid_argument`.
RobustFit robust(const Dataset& data, const RobustOptions& options = {});

/// Writes the weight ψ(u)/u of each of `count` residuals u, given in units of the scale.
void robust_weights(Loss loss, double tuning, const double* residuals, double* out, Index count);

}  // namespace leastwise
