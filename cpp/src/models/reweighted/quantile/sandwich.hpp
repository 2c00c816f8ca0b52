// The standard errors of quantile fits.
#pragma once

#include "leastwise/quantile.hpp"
#include "models/reweighted/quantile/solver.hpp"

namespace leastwise::reweighted {

/// The covariance q(1 − q) H⁻¹ J H⁻¹, where H = Σ w f z zᵀ for densities f, and J = Σ w² z zᵀ.
class Sandwich {
 public:
  /// The meat is given in the coordinates that `root` whitens.
  Sandwich(const Design& design, QuantileSolver& solver, const Matrix<double>& root);

  /// Each row's density is the inverse slope of its quantile between two neighbouring fits.
  /// Sets the meat and the unknown directions of `result`, unless no row has a density.
  void estimate(const QuantileSolution& fit, QuantileFit& result) const;

 private:
  const Design& design_;
  QuantileSolver& solver_;
  double unit_;  // The mean weight. H and J use weights over this, whose squares stay in range.
  Matrix<double> gram_;
  Matrix<double> inverse_root_;
  Matrix<double> filling_;
};

}  // namespace leastwise::reweighted
