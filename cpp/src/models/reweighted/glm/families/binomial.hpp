// Proportions of successes, whose weights are the numbers of trials.
#pragma once

#include "models/reweighted/glm/terms.hpp"

namespace leastwise::reweighted {

struct Binomial {
  static constexpr const char *name = "binomial", *canonical_link = "logit";
  static constexpr const char* rule = "between 0 and 1";
  static constexpr bool separable = true;

  static bool allows(double y) { return !((y < 0) | (y > 1)); }
  static bool convex_with(std::string_view) { return true; }

  static LEASTWISE_INLINE RowTerms at(Vec y, const Trial& trial) {
    const auto& [success, failure] = trial;
    const Vec rest = 1 - y;
    Vec loss = -(y * success.log + rest * failure.log);
    if (simd::sum(y * rest) != 0) loss += y * simd::log(y) + rest * simd::log(rest);
    return {success.chance,
            success.chance * success.rate,
            y * failure.chance - rest * success.chance,
            success.chance * failure.chance,
            loss,
            y * success.rate - rest * failure.rate,
            success.rate * failure.rate,
            y * success.bend + rest * failure.bend};
  }

  static LEASTWISE_INLINE Vec guess(Vec y, double) { return 0.18 + 0.64 * y; }

  /// A row with both outcomes is best fitted by a finite predictor.
  static LEASTWISE_INLINE Vec margin(Vec y, Vec rate) {
    return y == 1 ? rate : y == 0 ? -rate : -simd::abs(rate);
  }

  static LEASTWISE_INLINE Vec constant(Vec y, Vec weight, Vec copies) {
    const Vec spread = y * (1 - y), trials = weight / copies;
    if (simd::sum(spread) == 0) return Vec{};
    const Vec saturated = simd::stirling_remainder(trials) - simd::stirling_remainder(trials * y) -
                          simd::stirling_remainder(trials * (1 - y)) -
                          (simd::log_two_pi + simd::log(trials * spread)) / 2;
    return spread > 0 ? copies * saturated : Vec{};
  }

  static double log_likelihood(double deviance, double constant, double, double) {
    return constant - deviance / 2;
  }
};

}  // namespace leastwise::reweighted
