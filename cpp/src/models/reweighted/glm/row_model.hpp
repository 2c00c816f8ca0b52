// A family and its link, as solvers see them: what a panel of rows adds to the likelihood.
#pragma once

#include <memory>

#include "leastwise/family.hpp"

namespace leastwise::reweighted {

/// Arrays that are padded like a panel's columns, with rows of no weight. Where a row has several
/// predictors, scores or curvatures, their columns are `stride` apart.
struct RowArrays {
  Index rows;
  const double* y;
  const double* weight;
  const double* offset;
  const double* eta;  ///< Without the offset.
  // Outputs, with the weights included.
  double* score;      ///< Minus the derivative of half the deviance.
  double* curvature;  ///< Never negative. `evaluate` skips it if it is null.
  Index stride = 0;
};

struct Discrepancy {
  double loss = 0;  ///< Half the deviance. It is not finite if a mean is out of range.
  double pearson = 0;
};

class RowModel {
 public:
  struct Traits {
    Index predictors = 1;    ///< For each row.
    bool canonical = false;  ///< The observed information is the expected.
    bool convex = false;     ///< `Information::observed` is the true second derivative.
    bool separable = false;  ///< A mean can near its response for ever, so there may be no maximum.
    bool has_units = false;  ///< The linear predictor's units are a power of the response's.
    const char* rule = "";   ///< What `allows` asks of a response.
  };

  /// Throws `std::invalid_argument` for a family that does not exist.
  static std::unique_ptr<const RowModel> of(const Family& family);
  virtual ~RowModel() = default;

  virtual Traits traits() const = 0;

  /// How many curvatures `evaluate` gives each row.
  virtual Index curvatures(Information) const { return 1; }

  /// The position of the first response outside the family's range, or `rows`. NaN is let through.
  virtual Index first_refused(const double* y, Index rows) const = 0;

  /// Fills in the scores and curvatures.
  virtual Discrepancy evaluate(const RowArrays& rows, Information information) const = 0;

  /// Fills them in so that a Newton step from zero fits a guess of each row's own predictor. It
  /// ignores `eta`. `typical` is a positive response of typical size.
  virtual void guess(const RowArrays& rows, double typical) const = 0;

  /// Sets each score to the row's margin: how fast its likelihood nears its supremum while its
  /// predictor changes at the rate `eta`.
  virtual void margins(const RowArrays& rows) const = 0;

  /// Sets the scores to a figure. It ignores the weights and the offset.
  virtual void figures(const RowArrays& rows, RowFigure figure) const = 0;

  /// The linear predictor of about this mean.
  virtual double predictor(double mean) const = 0;

  /// The change in the linear predictor that counts as large, for tolerances. It is 1 unless the
  /// predictor has units.
  virtual double unit(double typical) const = 0;

  /// The part of the log-likelihood that depends on the responses alone. A row counts as
  /// `copies[i]` rows that share its weight.
  virtual double constant(const RowArrays& rows, const double* copies) const = 0;

  /// From the sums of `constant`, the weights and the copies. A dispersion is at its estimate by
  /// the mean deviance, as in R. NaN where the density has no closed form.
  virtual double log_likelihood(double deviance, double constant, double weight,
                                double copies) const = 0;
};

}  // namespace leastwise::reweighted
