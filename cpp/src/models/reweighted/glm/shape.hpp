// The negative binomial's θ, by maximum likelihood.
#pragma once

#include <functional>

#include "models/reweighted/glm/row_model.hpp"

namespace leastwise::reweighted {

/// Under the log link. At a `theta` of infinity, which is Poisson's, there is no score.
ShapeSums shape_sums(const RowArrays& rows, double theta);

struct ShapeEstimate {
  double theta;  ///< Infinite if the counts vary no more than Poisson's.
  double error;  ///< Its standard error.
};

/// Maximises the profile likelihood. `refit(θ)` fits the coefficients and returns the sums at that
/// fit. Its first θ is infinite, and its last is the result. Throws `NotConverged`.
ShapeEstimate estimate_shape(const std::function<ShapeSums(double theta)>& refit);

}  // namespace leastwise::reweighted
