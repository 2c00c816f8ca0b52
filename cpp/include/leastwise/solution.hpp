// What every model returns: a linear function, the root of its covariance, and a report.
#pragma once

#include "leastwise/null_space.hpp"
#include "leastwise/predict.hpp"

namespace leastwise {

/// Thrown in place of a result that is not an optimum.
struct NotConverged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// "Terms" are the bias, if there is one, and then the predictors. All is in the data's units.
/// A model leaves empty what it does not estimate.
struct Solution {
  Matrix<double> coefficients;  ///< Terms × responses.
  std::vector<double> center;   ///< Near the predictors' means; zero without a bias.
  std::vector<double> level;    ///< Each response's fitted value at `center`.

  /// Terms × rank, with `root · rootᵀ = (XᵀWX)⁻¹` over the kept terms and zero rows for the others.
  /// So `X · root` has orthonormal columns under the weights. Each model says how that gives its
  /// covariance. In least squares, column k involves the first k + 1 kept terms only, and a
  /// minimum-norm fit with more terms than rows has no columns.
  Matrix<double> root;
  /// The row `[1, center] · root`, so that `center_root + (x − center) · (root's slope rows)`
  /// whitens a row without cancellation.
  std::vector<double> center_root;
  /// Empty, unless a factor's levels were eliminated. Then it has an entry for each term, which is
  /// zero but for those levels, and `root` leaves out a column for each of them: level j's has only
  /// this entry in row j, and `center_root` would have it times the level's centre. What is left of
  /// `root` is not triangular.
  std::vector<double> level_root;
  /// The length of each row of the whole root; NaN where the term has no standard error.
  std::vector<double> unit_errors;

  Index rows = 0;  ///< Of positive weight.
  Index rank = 0;
  std::vector<Index> aliased;  ///< Predictors, in increasing order.
  bool min_norm = false;       ///< Whether aliased columns share the fit, instead of being dropped.
  /// Empty in a penalised fit, and in a minimum-norm fit without a root.
  NullSpace null_space;

  std::vector<double> residual_rms;  ///< √(Σ w r² / Σ w), for each response.
  std::vector<double> total_rms;     ///< The same about the mean, or about zero without a bias.
  double root_weight = 0;            ///< √Σw.
  double log_weight = 0;             ///< Σ log w.
  /// A cautious count of the coefficients' correct digits, normwise on scaled columns.
  double digits = 0;

  /// A view of the fitted function, valid while this solution lives.
  LinearFunction function() const {
    const Index bias = coefficients.rows() - static_cast<Index>(center.size());
    return {center, level, coefficients.data() + bias, coefficients.rows()};
  }
};

}  // namespace leastwise
