// η = μ.
#pragma once

#include "models/reweighted/glm/terms.hpp"

namespace leastwise::reweighted {

struct Identity {
  static constexpr const char* name = "identity";

  static LEASTWISE_INLINE Mean at(Vec eta) {
    const Vec rate = 1 / eta;
    return {eta, simd::broadcast(1), eta > 0 ? simd::log(eta) : simd::broadcast(NAN), rate,
            -rate * rate};
  }

  static LEASTWISE_INLINE Vec predictor(Vec mean) { return mean; }
  static double unit(double typical) { return typical; }
};

}  // namespace leastwise::reweighted
