// The lasso and the elastic net, which minimise
//   RSS / 2Σw + penalty · Σⱼ factorⱼ · (l1_ratio · |wⱼ| + (1 − l1_ratio) / 2 · wⱼ²).
#pragma once

#include "leastwise/shrinkage.hpp"

namespace leastwise {

struct ElasticNetOptions {
  Scaling scaling;
  double l1_ratio = 1;            ///< Above 0 and at most 1.
  std::vector<double> penalties;  ///< Positive and decreasing. If empty, 100 are chosen.
  bool estimate_digits = false;
  /// With bounds, or from products, `l1_ratio` and the last penalty may be zero.
  Bounds bounds = {};
  /// Whether to fit the folds too. From products, the path is then only good to about 7 digits.
  bool cross_validate = true;
};

struct ElasticNetPath {
  std::vector<double> penalties;
  Path path;
  /// On request: a cautious count of each solution's correct digits, normwise on scaled columns.
  std::vector<double> digits;
  Matrix<double> fold_errors;  ///< Penalties × folds: held-out root mean squared errors, if any.
  Standardized problem;        ///< Of all rows.
  double largest_penalty = 0;  ///< The least at which the lasso's part leaves no penalised slope.
};

/// Fits every penalty to all rows and, if the sample has folds, to the rows outside each fold.
/// Each solution meets the optimality conditions on every column, to 1e-10 of the column's penalty
/// or to the rounding of its gradient. Otherwise it throws `NotConverged`.
ElasticNetPath elastic_net_path(Sample& sample, const ElasticNetOptions& options);

}  // namespace leastwise
