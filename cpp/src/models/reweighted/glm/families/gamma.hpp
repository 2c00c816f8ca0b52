// Positive amounts whose deviation is in proportion to their mean.
#pragma once

#include "models/reweighted/glm/terms.hpp"

namespace leastwise::reweighted {

struct Gamma : Amounts {
  static constexpr const char *name = "gamma", *canonical_link = "inverse", *rule = "above zero";
  static constexpr bool separable = false;

  static bool allows(double y) { return !(y <= 0); }
  static bool convex_with(std::string_view link) { return link != "identity"; }

  static LEASTWISE_INLINE RowTerms at(Vec y, const Mean& mean) {
    const Vec residual = y - mean.value, ratio = y / mean.value, expected = mean.rate * mean.rate;
    const Vec loss = ratio - 1 - simd::log(ratio);
    return {mean.value,
            mean.slope,
            residual,
            mean.value * mean.value,
            ratio > 0 ? loss : simd::broadcast(NAN),
            (ratio - 1) * mean.rate,
            expected,
            ratio * (expected - mean.bend) + mean.bend};
  }

  static LEASTWISE_INLINE Vec constant(Vec y, Vec weight, Vec) { return -weight * simd::log(y); }

  static double log_likelihood(double deviance, double constant, double weight, double) {
    const double shape = weight / deviance;
    return constant + weight * ((std::log(shape) - simd::log_two_pi - 1) / 2 -
                                simd::stirling_remainder(simd::broadcast(shape))[0]);
  }
};

}  // namespace leastwise::reweighted
