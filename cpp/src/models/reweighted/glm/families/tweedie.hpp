// Amounts whose variance is in proportion to μᵖ. Below a power of 2 they may be exactly zero.
#pragma once

#include "models/reweighted/glm/terms.hpp"

namespace leastwise::reweighted {

struct Tweedie : Amounts {
  static constexpr const char *name = "tweedie", *canonical_link = "";

  explicit Tweedie(double power)
      : power(power), rule(power < 2 ? "zero or more" : "above zero"), separable(power < 2) {
    if (!(power > 1 && power < HUGE_VAL)) throw std::invalid_argument("power must be at least 1.");
  }

  bool allows(double y) const { return power < 2 ? !(y < 0) : !(y <= 0); }
  bool convex_with(std::string_view) const { return power < 2; }

  LEASTWISE_INLINE RowTerms at(Vec y, const Mean& mean) const {
    const double a = 1 - power, b = 2 - power;
    // μ²⁻ᵖ scales every term, and what is left depends on y / μ alone.
    const Vec size = simd::exp(b * mean.log), ratio = y > 0 ? y / mean.value : Vec{};
    const Vec saturated = y > 0 ? simd::exp(b * simd::log(ratio)) : Vec{};
    const Vec expected = size * mean.rate * mean.rate;
    return {mean.value,
            mean.slope,
            y - mean.value,
            simd::exp(power * mean.log),
            size * ((saturated - ratio) / a - (saturated - 1) / b),
            size * (ratio - 1) * mean.rate,
            expected,
            expected * (b - a * ratio) - size * (ratio - 1) * mean.bend};
  }

  static LEASTWISE_INLINE Vec constant(Vec, Vec, Vec) { return Vec{}; }
  static double log_likelihood(double, double, double, double) { return NAN; }

  double power;
  const char* rule;
  bool separable;
};

}  // namespace leastwise::reweighted
