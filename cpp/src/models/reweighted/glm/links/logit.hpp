// η = log(μ / (1 − μ)).
#pragma once

#include "models/reweighted/glm/terms.hpp"

namespace leastwise::reweighted {

struct Logit {
  static constexpr const char* name = "logit";

  static LEASTWISE_INLINE Trial at(Vec eta) {
    const Vec odds = simd::exp(-simd::abs(eta)), total = 1 + odds;
    const Vec greater = 1 / total, lesser = odds * greater, variance = greater * lesser;
    const Vec mean = eta > 0 ? greater : lesser, complement = eta > 0 ? lesser : greater;
    // The second term restores what 1 + odds rounded away.
    const Vec log_total = simd::log(total) + (odds - (total - 1)) * greater;
    return {{mean, simd::min(Vec{}, eta) - log_total, complement, variance},
            {complement, simd::min(Vec{}, -eta) - log_total, mean, variance}};
  }

  static LEASTWISE_INLINE Vec predictor(Vec mean) { return simd::log(mean / (1 - mean)); }
  static double unit(double) { return 1; }
};

}  // namespace leastwise::reweighted
