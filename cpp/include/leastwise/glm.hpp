// Logistic and Poisson regression by maximum likelihood.
#pragma once

#include <functional>
#include <limits>

#include "leastwise/reweighted.hpp"

namespace leastwise {

enum class Family {
  logistic,  ///< The response is 0 or 1.
  poisson,   ///< The response is not negative.
};

struct GlmOptions {
  Family family = Family::logistic;
  bool intercept = true;
  bool firth = false;  ///< Adds half the log-determinant of the information; logistic only.
};

/// Thrown where the likelihood rises for ever along some direction.
struct Separated : std::invalid_argument {
  Separated(std::vector<Index> columns, bool complete);
  std::vector<Index> columns;  ///< The predictors in that direction; none if it is the bias alone.
  bool complete;               ///< Whether every row is predicted perfectly.
};

struct GlmFit {
  Solution solution;  ///< Its covariance, `root · rootᵀ`, inverts the information.
  double deviance = 0;
  double null_deviance = 0;  ///< Of the bias and the offset alone.
  double log_likelihood = 0;
  double weight = 0;  ///< Σw.
  Index iterations = 0;
};

/// Weights, which must be positive, multiply each row's log-likelihood. The offset is subject to
/// the table's selection. Throws `Separated`, `NotConverged`, `NotFinite` or
/// `std::invalid_argument`.
GlmFit glm(const Dataset& data, const std::optional<Column>& offset, const GlmOptions& options);

// The rest fits rows that live elsewhere. The driver asks a query, each batch of rows answers it
// with `glm_pass`, and the answers are added up.

struct GlmQuery {
  enum class Kind {
    start,        ///< Sums whose Newton step from zero fits a guess of each row's own predictor.
    likelihood,   ///< Sums of half the deviance at `theta`.
    firth,        ///< The same, with the adjustments that the leverages from `root` imply.
    margins,      ///< The range of the rows' margins along the direction `theta`.
    overlap,      ///< Moments of the kept predictors and zᵀθ, over margins of at most `level`.
    information,  ///< Moments of the same columns, under the working weights at `theta`.
  };
  Kind kind = Kind::likelihood;
  Family family = Family::logistic;
  Basis basis;
  std::vector<double> theta;
  bool curvature = true;
  bool survey = false;  ///< Whether to find the totals and the reach too.
  double level = 0;     ///< For `start`, a typical response.
  Matrix<double> root;  ///< For `firth`, of the inverse information.
};

/// Sums that do not depend on the coefficients.
struct GlmTotals {
  double rows = 0;
  double offsets = 0;    ///< The number of rows whose offset is not zero.
  double weight = 0;     ///< Σ w.
  double response = 0;   ///< Σ w y.
  double entropy = 0;    ///< Σ w y log y.
  double saturated = 0;  ///< The log-likelihood of a model that fits every row exactly.

  void add(const GlmTotals& other);
};

struct GlmSums {
  Sums sums;
  GlmTotals totals;
  /// A row's margin is how fast its likelihood moves towards its supremum along a direction.
  double least_margin = std::numeric_limits<double>::infinity();
  double greatest_margin = -std::numeric_limits<double>::infinity();
  ExtendedMoments moments;

  void add(const GlmSums& other);
};

GlmSums glm_pass(const Dataset& data, const std::optional<Column>& offset, const GlmQuery& query);

using GlmPass = std::function<GlmSums(const GlmQuery&)>;

/// `moments` are those of all the rows, and `pass` answers a query for all the rows.
GlmFit glm(ExtendedMoments moments, const GlmPass& pass, const GlmOptions& options);

/// What a fitted model implies for single rows, given their linear predictors.
enum class RowFigure {
  mean,      ///< The probability or the rate. It does not use the response.
  variance,  ///< Likewise.
  residual,  ///< The response minus the mean, without cancellation.
  deviance,
};

/// Writes the figure of each of `count` rows. NaN gives NaN.
void glm_figures(Family family, RowFigure figure, const double* y, const double* predictors,
                 double* out, Index count);

}  // namespace leastwise
