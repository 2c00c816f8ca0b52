// Generalised linear models by maximum likelihood.
#pragma once

#include <functional>
#include <limits>

#include "leastwise/family.hpp"
#include "leastwise/reweighted.hpp"

namespace leastwise {

/// Weights, which must be positive, multiply each row's log-likelihood. The two further columns are
/// subject to the table's selection.
struct GlmRows {
  Dataset data;
  std::optional<Column> offset = {};
  /// How many rows each one stands for, which share its weight. Only the log-likelihood's constant
  /// depends on it.
  std::optional<Column> copies = {};
};

struct GlmOptions {
  Family family;
  bool intercept = true;
  bool firth = false;  ///< Adds half the log-determinant of the information; logistic only.
  bool estimate_theta = false;  ///< Of a negative binomial, whose parameter is then ignored.
};

/// A direction in which no row's likelihood falls and some row's rises (Albert and Anderson 1984).
struct Separation {
  std::vector<Index> columns;  ///< The predictors that matter in it; none if it is the bias alone.
  bool complete = false;       ///< Whether every row is predicted perfectly.
  Solution direction;
  double threshold = 0;  ///< The rows that are predicted perfectly have margins above this.
};

/// Thrown where the likelihood has no maximum.
struct Separated : std::invalid_argument, Separation {
  explicit Separated(Separation separation);
};

struct GlmFit {
  /// At a dispersion of 1 its covariance, `root · rootᵀ`, inverts the expected information. A
  /// multinomial fit has coefficients for each class but the first, and its root has the rows of
  /// one class after those of another.
  Solution solution;
  Family family;  ///< With the estimate of θ, which is infinite for a Poisson fit.
  double deviance = 0;
  double null_deviance = 0;  ///< Of the bias and the offset alone.
  double log_likelihood = 0;
  double pearson = 0;  ///< Σ w (y − μ)² / V(μ).
  double weight = 0;   ///< Σw.
  double theta_error = 0;
  Index iterations = 0;
};

/// Throws `Separated`, `NotConverged`, `NotFinite` or `std::invalid_argument`.
GlmFit glm(const GlmRows& rows, const GlmOptions& options);

// The rest fits rows that live elsewhere. The driver asks a query, each batch of rows answers it
// with `glm_pass`, and the answers are added up.

struct GlmQuery {
  enum class Kind {
    start,        ///< Sums whose Newton step from zero fits a guess of each row's own predictor.
    likelihood,   ///< Sums of half the deviance at each of `points` values of θ.
    firth,        ///< The same at one, with the adjustments that the leverages from `root` imply.
    levers,       ///< The rows whose own predictors are least certain under `root`.
    shape,        ///< The sums for a negative binomial's θ.
    margins,      ///< The range of the rows' margins along the direction `theta`.
    overlap,      ///< Moments of the kept predictors and zᵀθ, over margins of at most `level`.
    information,  ///< Moments of the same columns, under the working weights at `theta`.
  };
  Kind kind = Kind::likelihood;
  Family family;
  Basis basis;
  std::vector<double> theta;  ///< Point after point, and within each, predictor after predictor.
  Index points = 1;
  Index curved = 1;  ///< How many of the first points' curvatures are wanted.
  Information information = Information::observed;
  bool survey = false;       ///< Whether to find the totals and the reach too.
  double level = 0;          ///< For `start`, a typical response.
  double reference = 0;      ///< For a survey, a linear predictor.
  Matrix<double> root = {};  ///< Of the inverse information.
};

/// Sums that do not depend on the coefficients.
struct GlmTotals {
  double rows = 0;
  double copies = 0;
  double offsets = 0;         ///< The number of rows whose offset is not zero.
  double weight = 0;          ///< Σ w.
  double response = 0;        ///< Σ w y.
  double reference_loss = 0;  ///< Half the deviance, were every predictor the reference.
  double constant = 0;        ///< The log-likelihood's part that depends on y alone.

  void add(const GlmTotals& other);
};

struct GlmSums {
  SeveralSums sums;  ///< Its totals are each point's loss, and then Pearson's statistic.
  GlmTotals totals;
  /// A row's margin is how fast its likelihood moves towards its supremum along a direction.
  double least_margin = std::numeric_limits<double>::infinity();
  double greatest_margin = -std::numeric_limits<double>::infinity();
  ExtendedMoments moments;
  ShapeSums shape;
  /// A column for each lever: how much it might matter, its predictor, its response, and z · root.
  Matrix<double> levers;

  void add(const GlmSums& other);
};

GlmSums glm_pass(const GlmRows& rows, const GlmQuery& query);

using GlmPass = std::function<GlmSums(const GlmQuery&)>;

/// `moments` are those of all the rows, and `pass` answers a query for all the rows.
GlmFit glm(ExtendedMoments moments, const GlmPass& pass, const GlmOptions& options);

}  // namespace leastwise
