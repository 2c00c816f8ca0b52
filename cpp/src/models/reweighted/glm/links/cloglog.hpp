// η = log(−log(1 − μ)), the complementary log-log link.
#pragma once

#include "models/reweighted/glm/terms.hpp"

namespace leastwise::reweighted {

struct Cloglog {
  static constexpr const char* name = "cloglog";

  static LEASTWISE_INLINE Trial at(Vec eta) {
    const Vec hazard = simd::exp(simd::min(simd::broadcast(600), eta));
    const Vec survival = simd::exp(-hazard);
    // For a small hazard h, the series of (1 − e⁻ʰ) / h avoids the subtraction.
    const auto small = hazard < 0.25;
    Vec share = simd::broadcast(1);
    for (int k = 13; k >= 2; --k) share = 1 - share * hazard * (1.0 / k);
    const Vec mean = small ? hazard * share : 1 - survival;
    const Vec rate = survival * (small ? 1 / share : hazard / mean);
    const Vec log = small ? eta + simd::log(share) : simd::log1p(-survival);
    const Vec bend = hazard < 1e-8 ? hazard / 2 : rate * (rate + hazard - 1);
    return {{mean, log, rate, bend}, {survival, -hazard, hazard, hazard}};
  }

  static LEASTWISE_INLINE Vec predictor(Vec mean) { return simd::log(-simd::log1p(-mean)); }
  static double unit(double) { return 1; }
};

}  // namespace leastwise::reweighted
