// Generalised linear models with fixed effects, for rows in memory.
#pragma once

#include "leastwise/absorption.hpp"
#include "leastwise/glm.hpp"

namespace leastwise {

struct AbsorbedGlmFit {
  /// It has no bias. Its root is that of the predictors that `absorption` residualises.
  GlmFit fit;
  FixedEffects effects;
  Absorption absorption;  ///< Under the expected information at the fit.
  Connections connections;
  std::vector<Index> rows;        ///< The stored rows that were used; empty if they all were.
  Index singletons = 0;           ///< Rows left out for being alone in a level.
  Index perfect = 0;              ///< Rows left out because the effects fit them perfectly.
  Index separated = 0;            ///< Rows left out because predictors do.
  std::vector<Index> separating;  ///< Those predictors.
};

/// Where predictors separate some rows, it throws `Separated`, with no direction, or leaves those
/// rows out. The counts of rows include their copies. `options.intercept` is ignored.
AbsorbedGlmFit glm(GlmRows rows, Factors factors, const GlmOptions& options,
                   bool drop_separated = false);

}  // namespace leastwise
