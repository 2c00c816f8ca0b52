// A likelihood, known through passes over rows that may live anywhere.
#pragma once

#include <span>
#include <utility>

#include "leastwise/glm.hpp"
#include "models/reweighted/glm/row_model.hpp"
#include "models/reweighted/vectors.hpp"

namespace leastwise::reweighted {

struct Likelihood {
  /// `mean` and `deviation` are roughly the response's.
  Likelihood(GlmPass pass, const Family& family, bool intercept, double mean, double deviation);

  /// The same rows under another family, whose linear predictor has the same unit.
  Likelihood with_family(const Family& other) const;

  /// For a few steps on the plain likelihood, which show that it has a maximum and come near it.
  Likelihood roughly(Index iterations) const;

  GlmQuery query(GlmQuery::Kind kind, const Basis& basis, Vector theta) const;

  /// The deviance of the bias alone, or of a predictor of zero, ignoring any offset. With several
  /// predictors it is that of zeros.
  double flat_deviance(const GlmTotals& totals) const;

  /// The working weight of a typical row of weight 1.
  double typical_curvature() const;

  /// The coefficients whose predictor is the reference in every row.
  Vector flat_theta(const Basis& basis) const;

  GlmPass pass;
  Family family;
  std::shared_ptr<const RowModel> model;
  RowModel::Traits traits;
  bool intercept;
  double typical;        ///< A positive response of typical size.
  double reference = 0;  ///< A linear predictor that suits the mean response; zero without a bias.
  double unit;           ///< The change in a linear predictor that counts as large.

  bool firth = false;
  /// The most, in that unit, that a last step may change any row's linear predictor. For logistic
  /// and Poisson regression, a step below 1 proves that a maximum exists.
  double tolerance = 1e-10;
  Index most_iterations = 300;
  bool trusts_start = false;  ///< Otherwise a poor start is replaced by a guess.
};

/// The moments of a response of classes may have a column for each. Any one serves for a start.
ExtendedMoments with_last_response(ExtendedMoments moments);

/// The curvature of all of a row's predictors together, from the Grams of its `curvatures`.
Gram joint_curvature(std::span<Gram> grams, Index predictors);

/// The functions zᵀθ of each predictor, and the root of their joint covariance.
Solution joint_solution(const Basis& basis, Index predictors, const Vector& theta,
                        const Matrix<double>& root = {});

}  // namespace leastwise::reweighted
