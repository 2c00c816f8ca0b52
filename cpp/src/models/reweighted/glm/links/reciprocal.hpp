// η = 1 / μ, the inverse link.
#pragma once

#include "models/reweighted/glm/terms.hpp"

namespace leastwise::reweighted {

struct Reciprocal {
  static constexpr const char* name = "inverse";

  static LEASTWISE_INLINE Mean at(Vec eta) {
    const Vec mean = 1 / eta;
    return {mean, -mean * mean, eta > 0 ? -simd::log(eta) : simd::broadcast(NAN), -mean,
            mean * mean};
  }

  static LEASTWISE_INLINE Vec predictor(Vec mean) { return 1 / mean; }
  static double unit(double typical) { return 1 / typical; }
};

}  // namespace leastwise::reweighted
