// Instrumental variables, by two-stage least squares.
#pragma once

#include "leastwise/absorption.hpp"

namespace leastwise {

/// The columns are the exogenous predictors, the instrumented ones, the excluded instruments and
/// the responses, in that order.
struct TwoStageOptions {
  bool intercept = true;
  Index endogenous = 1;
  Index instruments = 1;
};

struct TwoStageFit {
  /// Over the instrumented and then the exogenous predictors. The root is that of their first-stage
  /// fitted values, and the residuals are those of the predictors themselves.
  Solution second_stage;
  /// The same over all the columns, for a sandwich: its root whitens the fitted values.
  Solution projected;
  /// Each instrumented predictor on the exogenous ones and the instruments, also over all the
  /// columns. Its own coefficient is −1, so the function's value is minus its residual.
  Solution first_stage;

  /// The predictors that the instruments move only along with earlier ones, or not at all. If there
  /// are any, the stages above mean nothing.
  std::vector<Index> unidentified;
  Index instrument_rank = 0;  ///< What the excluded instruments add to the rank.
  /// For each response, the residuals' uncentred R² on the instruments (Sargan 1958).
  std::vector<double> overidentified_share;
  /// For each response, the fall in least squares' RSS when the first-stage residuals join the
  /// predictors, over the RSS that is left (Wu 1973; Hausman 1978).
  std::vector<double> endogenous_ratio;
  Index endogenous_rank = 0;  ///< What those residuals add to the rank.
};

/// With an `absorption`, the moments are those of the rows that it residualises.
TwoStageFit two_stage_least_squares(ExtendedMoments moments, const TwoStageOptions& options,
                                    const Absorption* absorption = nullptr);

}  // namespace leastwise
