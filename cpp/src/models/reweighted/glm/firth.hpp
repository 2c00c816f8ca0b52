// Firth's (1993) logistic regression, which adds half the log-determinant of the information.
#pragma once

#include "models/reweighted/design.hpp"
#include "models/reweighted/glm/maximize.hpp"

namespace leastwise::reweighted {

/// Adds the penalty's part to a batch's scores and, roughly, to its curvatures. `root` is the upper
/// triangular root of the inverse information.
void adjust_for_firth(const Batch& batch, const Matrix<double>& root);

/// The rows of a batch that might make another peak, in the form of `GlmSums::levers`.
Matrix<double> levers_of(const Batch& batch, const Matrix<double>& root);

/// Keeps the few of both that might matter most.
void merge_levers(Matrix<double>& levers, const Matrix<double>& others);

/// The highest peak of the penalised likelihood that a search from several starts finds.
Optimum maximize_firth(const Likelihood& likelihood, Basis basis, Vector start);

}  // namespace leastwise::reweighted
