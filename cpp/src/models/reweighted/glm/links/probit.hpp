// μ = Φ(η), the normal distribution function.
#pragma once

#include "models/reweighted/glm/terms.hpp"

namespace leastwise::reweighted {

struct Probit {
  static constexpr const char* name = "probit";

  static LEASTWISE_INLINE Trial at(Vec eta) {
    constexpr double peak = 0.3989422804014327;
    const Vec x = simd::min(simd::broadcast(1e150), simd::abs(eta)), half_square = x * x / 2;
    const Vec decay = simd::exp(-half_square), scaled = simd::scaled_normal_tail(x);
    const Vec tail = scaled * decay, tail_rate = peak / scaled, rate = peak * decay / (1 - tail);
    // Far out, the difference between the tail's rate and x is lost to rounding.
    const Vec tail_bend = x < 1e4 ? tail_rate * (tail_rate - x) : simd::broadcast(1);
    const Outcome rare{tail, simd::log(scaled) - half_square, tail_rate, tail_bend};
    const Outcome likely{1 - tail, simd::log1p(-tail), rate, rate * (rate + x)};
    const auto choose = [&](const Outcome& a, const Outcome& b) {
      return Outcome{eta > 0 ? a.chance : b.chance, eta > 0 ? a.log : b.log,
                     eta > 0 ? a.rate : b.rate, eta > 0 ? a.bend : b.bend};
    };
    return {choose(likely, rare), choose(rare, likely)};
  }

  /// Tukey's lambda distribution is near enough for a start.
  static LEASTWISE_INLINE Vec predictor(Vec mean) {
    return 4.91 * (simd::exp(0.14 * simd::log(mean)) - simd::exp(0.14 * simd::log(1 - mean)));
  }
  static double unit(double) { return 1; }
};

}  // namespace leastwise::reweighted
