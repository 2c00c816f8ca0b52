// η = log μ.
#pragma once

#include "models/reweighted/glm/terms.hpp"

namespace leastwise::reweighted {

struct Log {
  static constexpr const char* name = "log";

  static LEASTWISE_INLINE Mean at(Vec eta) {
    const Vec mean = simd::exp(eta);
    return {mean, mean, eta, simd::broadcast(1), Vec{}};
  }

  static LEASTWISE_INLINE Vec predictor(Vec mean) { return simd::log(mean); }
  static double unit(double) { return 1; }
};

}  // namespace leastwise::reweighted
