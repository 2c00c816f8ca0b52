// A penalised likelihood in coordinates without units, in which its curvature is near 1.
#pragma once

#include "leastwise/glm_path.hpp"
#include "models/reweighted/glm/likelihood.hpp"
#include "models/shrinkage/active_set.hpp"

namespace leastwise::reweighted {

/// Its θ is a basis's θ over the likelihood's unit, and its loss is half the deviance over
/// `divisor`.
struct PenalizedProblem {
  /// `mean` and `deviation` are those of the predictors, and `weight` is Σw.
  PenalizedProblem(const Likelihood& likelihood, const GlmPathOptions& options,
                   std::span<const double> mean, std::span<const double> deviation, double weight);

  Index predictors() const { return likelihood.traits.predictors; }
  bool is_penalized(Index j) const {
    return weights.lasso[j] > 0 || (!weights.ridge.empty() && weights.ridge[j] > 0);
  }

  /// The change in the penalty's sum from one θ to another, without cancellation.
  double penalty_change(const Vector& from, const Vector& to) const;

  /// Adding the same to every class's coefficient changes no probability, so this adds what makes
  /// the penalty least. Unpenalised coefficients are made to sum to zero.
  void center_classes(Vector& theta) const;

  /// The functions of raw rows, one for each predictor of each θ.
  Path restore(std::span<const Vector> thetas) const;

  Likelihood likelihood;
  Basis basis;
  PenaltyWeights weights;  ///< For the coordinates of one predictor.
  bool smooth = true;      ///< There is neither a lasso nor a bound.
  double divisor;
};

}  // namespace leastwise::reweighted
