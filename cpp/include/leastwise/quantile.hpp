// Quantile regression, solved exactly.
#pragma once

#include "leastwise/reweighted.hpp"

namespace leastwise {

struct QuantileOptions {
  std::vector<double> quantiles = {0.5};  ///< Each strictly between 0 and 1.
  bool intercept = true;
  bool errors = true;  ///< Whether to estimate covariances, for two more fits to each quantile.
};

struct QuantileFit {
  Solution solution;  ///< Its root is the same for every quantile.
  /// The covariance is `root · meat · rootᵀ` (Hendricks and Koenker 1992). It is NaN where it was
  /// not asked for, or where q is too near 0 or 1 to have neighbours.
  Matrix<double> meat;
  /// Neighbouring quantiles may coincide, as in a level of one row, and so hide the density there.
  /// The function lᵀ · coefficients has a variance only if lᵀ · root · unknown is zero.
  Matrix<double> unknown;
  double check_loss = 0;  ///< Σ w ρ(r) / Σ w.
};

/// Minimises Σ w ρ(y − h(x)), where ρ(r) = r · (q − [r < 0]), for each quantile q. Weights must be
/// positive. Throws `NotConverged`, `NotFinite` or `std::invalid_argument`.
std::vector<QuantileFit> quantile(const Dataset& data, const QuantileOptions& options = {});

}  // namespace leastwise
