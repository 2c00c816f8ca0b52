// Solves the elastic net exactly, one penalty after another.
#pragma once

#include "models/shrinkage/newton_system.hpp"

namespace leastwise {

/// The objective is ½‖y − Zθ‖² + penalty · Σ (lassoⱼ |θⱼ| + ½ ridgeⱼ θⱼ²).
struct PenaltyWeights {
  PenaltyWeights(const Standardized& problem, double l1_ratio);

  std::vector<Index> columns;  ///< The penalised ones, which are the only ones that may enter.
  std::vector<double> lasso;
  std::vector<double> ridge;  ///< Empty for the lasso.
};

/// A penalty on the way down a path.
struct Step {
  double penalty;
  bool wanted;  ///< Otherwise it is only a stepping stone, and its solution need not be optimal.
};

struct SparseSolution {
  std::vector<Index> columns;
  std::vector<double> values;
  double relative_error;
};

/// An active-set method in the manner of Lawson and Hanson's. With the active columns and their
/// signs fixed, the objective is quadratic, so one solve gives its minimum. A coefficient that
/// would change sign on the way leaves; then the columns that violate the optimality conditions
/// enter. Unlike coordinate descent, it is no slower on correlated columns.
class ActiveSet {
 public:
  /// Below this pivot, a float64 gradient leaves the coefficients with too few digits.
  static constexpr double least_plain_pivot = 1e-5;

  /// Both arguments must outlive this.
  ActiveSet(const Standardized& problem, const PenaltyWeights& weights);

  /// Limits the columns that may enter, which must include the active ones. At first, all may.
  void restrict_to(std::vector<Index> candidates);

  /// Moves to the solution for `penalty`. Throws `NotConverged`.
  void solve(double penalty);

  /// Goes back to an earlier solution.
  void return_to(const SparseSolution& solution);

  /// The error is estimated only on request, because it takes a few more solves.
  SparseSolution solution(bool with_error) {
    return {active(), values_, with_error ? relative_error() : 0};
  }
  const std::vector<Index>& active() const { return system_.members(); }

  /// y − Zθ at the solution, if the problem is wide.
  const std::vector<double>& residuals() const { return residuals_; }

  /// The rounding error of the gradient at the solution.
  double rounding() const { return rounding_; }

  /// The most that an inactive column's gradient may be, given its part of the penalty.
  static double bound(double threshold, double rounding) {
    return threshold * (1 + tolerance) + rounding;
  }

  /// The least pivot of any solution so far.
  double least_pivot() const { return least_pivot_; }

 private:
  static constexpr double tolerance = 1e-10;

  double relative_error();
  void update_gradient();
  void gradient_from_rows();
  void gradient_from_extended_gram();
  /// Sets `imbalance_`, and returns whether it is negligible.
  bool measure_imbalance();
  /// The inactive columns whose `gradient` is out of bounds, the worst first.
  std::vector<Index> violators(const std::vector<double>& gradient);
  void admit(std::vector<Index> columns, const std::vector<double>& gradient, bool force_first);
  void admit_forecast(double previous_penalty);
  /// Moves to the minimum over the active columns, and returns the largest change.
  double descend(bool boldly);
  void release(Index position);

  const Standardized& problem_;
  const PenaltyWeights& weights_;
  NewtonSystem system_;
  std::vector<Index> candidates_;
  double penalty_ = 0;
  double rounding_ = 0;
  double least_pivot_ = 1;
  bool gradient_is_current_ = false;
  bool exact_gradient_ = false;

  // For each active column, in the system's order.
  std::vector<double> values_;
  std::vector<double> imbalance_;  ///< The objective's downhill slope.

  // For each column.
  std::vector<double> sign_;      ///< Zero unless it is active.
  std::vector<double> gradient_;  ///< Zᵀ(y − Zθ), current for the candidates.

  std::vector<double> earlier_gradient_;  ///< At the solution before the last.
  double earlier_penalty_ = 0;            ///< Zero if there was none with these candidates.
  std::vector<double> residuals_;
  std::vector<const double*> pointers_;
  std::vector<double> work_;
};

}  // namespace leastwise
