// Counts whose variance is their mean.
#pragma once

#include "models/reweighted/glm/terms.hpp"

namespace leastwise::reweighted {

struct Poisson : Amounts {
  static constexpr const char *name = "poisson", *canonical_link = "log";

  static bool convex_with(std::string_view) { return true; }

  static LEASTWISE_INLINE RowTerms at(Vec y, const Mean& mean) {
    const Vec residual = y - mean.value, expected = mean.slope * mean.rate;
    return {mean.value,
            mean.slope,
            residual,
            mean.value,
            (y > 0 ? y * log_ratio(y, mean) : Vec{}) - residual,
            residual * mean.rate,
            expected,
            expected - residual * mean.bend};
  }

  static LEASTWISE_INLINE Vec constant(Vec y, Vec weight, Vec) {
    const Vec saturated = -(simd::log_two_pi + simd::log(y)) / 2 - simd::stirling_remainder(y);
    return y > 0 ? weight * saturated : Vec{};
  }
};

}  // namespace leastwise::reweighted
