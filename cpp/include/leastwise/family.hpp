// The distributions and links of generalised linear models.
#pragma once

#include <string>

#include "leastwise/data.hpp"

namespace leastwise {

/// A distribution for the response, and the link from its mean to the linear predictor.
///
///   name                 links                     parameter
///   gaussian             identity, log, inverse
///   binomial             logit, probit, cloglog
///   poisson              log
///   negative_binomial    log                       θ, where the variance is μ + μ² / θ
///   gamma                log, identity, inverse
///   tweedie              log                       p ≥ 1, where the variance is ∝ μᵖ
///   multinomial          logit, softmax            the number of classes
///
/// A binomial response is a proportion, whose weight is its trials. A multinomial one is the number
/// of its class. "logit" holds the first class's predictor at zero, and "softmax" holds none.
struct Family {
  std::string name = "binomial";
  std::string link = "logit";
  double parameter = 0;
};

/// How many each row has. Throws `std::invalid_argument` for a family that does not exist.
Index linear_predictors(const Family& family);

enum class Information {
  /// The second derivative, or the expected one in a model where that can be negative.
  observed,
  /// Fisher's, from which classical errors come. Pearson's statistic is found with it.
  expected,
  /// The observed, without what it holds between a row's different predictors.
  diagonal,
};

/// What a fitted model implies for single rows of weight 1, given their linear predictors.
enum class RowFigure {
  mean,            ///< It does not use the response.
  slope,           ///< The derivative of the mean. Likewise.
  working_weight,  ///< The expected information. Likewise.
  residual,        ///< The response minus the mean, without cancellation.
  score,           ///< The derivative of the log-likelihood, at a dispersion of 1.
  pearson,         ///< The residual over the root of the variance function.
  deviance,
  margin,  ///< How fast the likelihood nears its supremum, if the predictors are rates of change.
};

/// Sums over rows, at their fitted means, from which a negative binomial's θ is found.
struct ShapeSums {
  double score = 0;        ///< The log-likelihood's derivative in log θ.
  double information = 0;  ///< Minus the score's.
  double excess = 0;       ///< Σ w ((y − μ)² − y), which is positive under overdispersion.
  double squares = 0;      ///< Σ w μ².

  void add(const ShapeSums& other);
};

/// Writes the figure of each of `count` rows. NaN gives NaN. Where a row has several predictors,
/// they are `count` apart, and so are its means, residuals and scores.
void glm_figures(const Family& family, RowFigure figure, const double* y, const double* predictors,
                 double* out, Index count);

}  // namespace leastwise
