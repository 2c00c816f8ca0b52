// Ridge at one penalty, and the leave-one-out error at many.
#pragma once

#include "leastwise/shrinkage.hpp"

namespace leastwise {

struct RidgeSolution {
  std::vector<double> theta;
  double df;  ///< The trace of the penalised columns' hat matrix.
  double relative_error;
};

/// Minimises ‖y − Zθ‖² + penalty · Σⱼ factorⱼ · (scaleⱼ · θⱼ)² by one LDLᵀ, of the columns' Gram
/// or, if the problem is wide, of the rows'. Returns nothing where that would lose too many digits.
std::optional<RidgeSolution> solve_ridge(const Standardized& problem, double penalty);

/// Linear smoothers that share their directions, as ridge fits do. With scores
/// t = directionsᵀ(x − center), the first is least squares: it predicts
/// level + unit · t·coefficients[:, 0], and a row's leverage is (w / Σw) · (bias + t²·filters[:,
/// 0]). Each later column is what one penalty takes away from the first, so that nothing cancels
/// near interpolation.
struct Smoothers {
  std::span<const double> center;  ///< Of [X y], so its last entry is the level.
  double unit;
  double root_weight;  ///< √Σw.
  bool intercept;
  Index rank;
  Index count;
  const double* directions;    ///< Predictors × rank.
  const double* coefficients;  ///< Rank × count.
  const double* filters;       ///< Rank × count.
};

/// For each penalty, the weighted means of e² and of e⁴, where e · unit is a row's residual in the
/// fit to all other rows. They are infinite if a row has leverage 1.
Matrix<double> leave_one_out(const Dataset& data, const Smoothers& smoothers);

}  // namespace leastwise
