// Newton's method on a likelihood, to its maximum or to a proof that there is none.
#pragma once

#include "models/reweighted/glm/separation.hpp"
#include "models/reweighted/newton.hpp"

namespace leastwise::reweighted {

/// Where the iterations ended: at the maximum, with a proof that there is none, or with neither.
struct Optimum {
  Basis basis;
  bool converged = false;
  std::optional<Recession> recession = {};
  Vector theta = {};
  /// From before the last step, like Pearson's statistic. It is the expected information if the
  /// link is canonical, and otherwise whichever steered the steps.
  Inverse information = {};
  double deviance = 0;
  double pearson = 0;
  GlmTotals totals = {};
  Index iterations = 0;
  double error_left = 0;  ///< In θ by the last step, rounding apart.
};

/// An empty `start` is replaced by a guess from the responses.
Optimum maximize(const Likelihood& likelihood, Basis basis, Vector start = {});

/// Unless it has converged, throws an exception that says why not.
void require_maximum(const Likelihood& likelihood, const Optimum& optimum);

/// Names the columns at fault. Complete separation leaves room for any column to join in, so this
/// looks for a few that suffice.
Separated explain(const Likelihood& likelihood, const Basis& basis, const Recession& direction);

}  // namespace leastwise::reweighted
