// The one driver of iteratively reweighted least squares: sums give the next step.
#pragma once

#include <deque>

#include "leastwise/reweighted.hpp"
#include "linalg/inverse.hpp"
#include "models/reweighted/vectors.hpp"

namespace leastwise::reweighted {

/// Newton's method with backtracking. It never sees a row: its user evaluates `trial()`, hands over
/// the sums, and decides when to stop. While the curvature is old or is only a stand-in, the
/// changes in the score correct it (limited-memory BFGS; Nocedal 1980).
class Newton {
 public:
  enum class Curvature { exact, approximate };

  Newton(Vector start, Curvature curvature) : theta_(std::move(start)), kind_(curvature) {}

  /// Where the next sums are wanted.
  Vector trial() const { return step_.empty() ? theta_ : moved(theta_, 1, step_); }

  /// Moves to `trial()` and finds a new step, or else shortens the step and returns false. The
  /// first sums must hold a curvature. A `trusted` step is known to descend, whatever rounding
  /// suggests. `rounding` is the loss's error beyond that of adding it up.
  bool advance(const Sums& sums, bool trusted = false, double rounding = 0);

  /// Turns to another loss, keeping the curvature.
  void restart(Vector start);

  /// The step that another score would call for.
  Vector solve(Vector score) const;

  const Vector& theta() const { return theta_; }
  const Vector& step() const { return step_; }
  const Vector& score() const { return score_; }
  const Inverse& inverse() const { return inverse_; }

 private:
  struct Secant {
    Vector step;
    Vector change;
    double product;
  };

  Vector theta_;
  Curvature kind_;
  Vector step_;
  Vector score_;
  double loss_ = 0;
  Inverse inverse_;
  std::deque<Secant> secants_;
};

}  // namespace leastwise::reweighted
