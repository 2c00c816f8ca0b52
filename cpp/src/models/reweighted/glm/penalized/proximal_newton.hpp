// Newton's method with a penalty: each step minimises a quadratic model plus the penalty itself
// (Lee, Sun and Saunders 2014).
#pragma once

#include <deque>

#include "models/reweighted/glm/penalized/loss.hpp"

namespace leastwise::reweighted {

/// The iterations for one penalty. It never sees a row, so many can share each pass. A curvature is
/// kept while that is cheaper than a new one, and Anderson's (1965) mixing of the last steps makes
/// up for its age.
class ProximalNewton {
 public:
  /// The start must be within the bounds, and hold a curvature.
  ProximalNewton(const PenalizedProblem& problem, const SmoothLoss& loss, double penalty,
                 Expansion start);

  /// Where the next expansion is wanted; once converged, the solution.
  const Vector& trial() const { return trial_; }
  /// Whether it should hold a curvature, given the cost of one in evaluations.
  bool wants_curvature(double cost) const;
  /// Moves to the trial and plans a new one, or else shortens the step.
  void advance(Expansion at_trial);

  bool converged() const { return converged_; }
  bool failed() const { return !converged_ && evaluations_ > most_evaluations; }
  /// The length of the step that the model calls for.
  double distance() const { return distance_; }
  Index long_steps() const { return long_steps_; }
  const Expansion& point() const { return point_; }
  /// The loss at the trial, to first order.
  double trial_loss() const;

 private:
  static constexpr double tolerance = 1e-10;
  static constexpr Index most_evaluations = 2000;

  struct Step {
    Vector minimum;  ///< Of the model.
    Vector change;   ///< From the point to that minimum.
  };

  void plan();
  Vector mixed() const;
  /// The objective's decrease from the point to `theta`, were the loss linear.
  double promise(const Vector& theta) const;

  const PenalizedProblem* problem_;
  const SmoothLoss* loss_;
  double penalty_;
  Expansion point_;
  std::unique_ptr<StepSolver> solver_;
  std::deque<Step> steps_;
  Vector trial_;
  double length_ = 1;  // Of the trial, as a share of the model's step.
  double distance_ = HUGE_VAL;
  double rate_ = 0;  // By which the last step cut the distance.
  bool troubled_ = false;
  bool converged_ = false;
  Index evaluations_ = 0;
  Index long_steps_ = 0;
};

}  // namespace leastwise::reweighted
