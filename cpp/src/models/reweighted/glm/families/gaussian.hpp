// Responses of constant variance.
#pragma once

#include "models/reweighted/glm/terms.hpp"

namespace leastwise::reweighted {

struct Gaussian {
  static constexpr const char *name = "gaussian", *canonical_link = "identity", *rule = "a number";
  static constexpr bool separable = true;

  static bool allows(double) { return true; }
  static bool convex_with(std::string_view link) { return link == canonical_link; }

  static LEASTWISE_INLINE RowTerms at(Vec y, const Mean& mean) {
    const Vec residual = y - mean.value, information = mean.slope * mean.slope;
    return {mean.value,
            mean.slope,
            residual,
            simd::broadcast(1),
            residual * residual / 2,
            residual * mean.slope,
            information,
            information};
  }

  static LEASTWISE_INLINE Vec guess(Vec y, double typical) {
    return y != 0 ? y : simd::broadcast(0.01 * typical);
  }

  static LEASTWISE_INLINE Vec margin(Vec y, Vec rate) { return Amounts::margin(y, rate); }

  /// Weights are precisions, so each copy of a row adds half the logarithm of its own.
  static LEASTWISE_INLINE Vec constant(Vec, Vec weight, Vec copies) {
    return copies * simd::log(weight / copies) / 2;
  }

  static double log_likelihood(double deviance, double constant, double, double copies) {
    return constant - copies / 2 * (simd::log_two_pi + std::log(deviance / copies) + 1);
  }
};

}  // namespace leastwise::reweighted
