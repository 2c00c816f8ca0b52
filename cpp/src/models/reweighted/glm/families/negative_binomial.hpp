// Counts whose variance is μ + μ² / θ.
#pragma once

#include "models/reweighted/glm/terms.hpp"

namespace leastwise::reweighted {

struct NegativeBinomial : Amounts {
  static constexpr const char *name = "negative_binomial", *canonical_link = "";

  explicit NegativeBinomial(double theta) : theta(theta) {
    if (!(theta > 0 && theta < HUGE_VAL)) throw std::invalid_argument("theta must be above 0.");
  }

  static bool convex_with(std::string_view) { return true; }

  /// log((y + θ) / (μ + θ)), which keeps its digits whether or not θ dominates.
  LEASTWISE_INLINE Vec log_shifted_ratio(Vec y, Vec mean) const {
    const Vec excess = (y - mean) / (mean + theta);
    return excess > -0.5 ? simd::log1p(excess) : simd::log((y + theta) / (mean + theta));
  }

  LEASTWISE_INLINE RowTerms at(Vec y, const Mean& mean) const {
    const Vec residual = y - mean.value, share = theta / (mean.value + theta);
    const Vec expected = mean.slope * mean.rate * share;
    return {
        mean.value,
        mean.slope,
        residual,
        mean.value / share,
        (y > 0 ? y * log_ratio(y, mean) : Vec{}) - (y + theta) * log_shifted_ratio(y, mean.value),
        residual * share * mean.rate,
        expected,
        expected * share * (1 + y / theta) - residual * share * mean.bend};
  }

  LEASTWISE_INLINE Vec constant(Vec y, Vec weight, Vec) const {
    const Vec saturated = simd::stirling_remainder(y + theta) - simd::stirling_remainder(y) -
                          simd::stirling_remainder(simd::broadcast(theta)) -
                          (simd::log_two_pi + simd::log(y * (1 + y / theta))) / 2;
    return y > 0 ? weight * saturated : Vec{};
  }

  double theta;
};

}  // namespace leastwise::reweighted
