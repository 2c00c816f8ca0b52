// Penalised and bounded generalised linear models, which minimise
//   deviance / 2Σw + penalty · Σⱼ factorⱼ · (l1_ratio · |wⱼ| + (1 − l1_ratio) / 2 · wⱼ²).
#pragma once

#include "leastwise/glm.hpp"
#include "leastwise/shrinkage.hpp"

namespace leastwise {

struct GlmPathOptions {
  Family family;  ///< A multinomial's link must be "softmax".
  Scaling scaling;
  double l1_ratio = 0;
  /// Decreasing, and positive unless there are bounds. If empty, 100 are chosen.
  std::vector<double> penalties = {};
  Bounds bounds = {};
  /// Whether a negative binomial's θ is that of greatest likelihood at the last penalty or, if none
  /// are given, with no slopes. The whole path holds it.
  bool estimate_theta = false;
};

struct GlmPath {
  std::vector<double> penalties;
  Path path;  ///< For each penalty, a function for each of a row's predictors.
  std::vector<double> deviances;
  std::vector<double> log_likelihoods;
  Family family;             ///< With the estimate of θ.
  double null_deviance = 0;  ///< Of the bias and the offset alone.
  double weight = 0;         ///< Σw.
  Index rows = 0;
  Index passes = 0;
  std::vector<Index> constant = {};  ///< The predictors that are left out for being so.
};

/// Each solution is within about 1e-10 of the optimum, on standardised columns, or meets the
/// optimality conditions to their rounding. Throws as `glm` does.
GlmPath glm_path(const GlmRows& rows, const GlmPathOptions& options);

/// The same for rows that live elsewhere, as in `glm`.
GlmPath glm_path(const ExtendedMoments& moments, const GlmPass& pass,
                 const GlmPathOptions& options);

/// The deviance of these rows under each penalty's functions.
std::vector<double> path_deviances(const GlmRows& rows, const Family& family, const Path& path);

}  // namespace leastwise
