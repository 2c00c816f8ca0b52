// What a link and a distribution each say of a vector of rows. `scalar_model.hpp` joins the two.
#pragma once

#include <string_view>

#include "kernels/special.hpp"

namespace leastwise::reweighted {

using simd::Vec;

/// From a link to a mean μ of any size. Derivatives are in the linear predictor η.
struct Mean {
  Vec value;
  Vec slope;
  Vec log;   ///< Not finite unless μ is positive.
  Vec rate;  ///< The derivative of log μ.
  Vec bend;  ///< The derivative of the rate.
};

/// One of the two outcomes of a trial, as seen along the direction of η that favours it.
struct Outcome {
  Vec chance;
  Vec log;
  Vec rate;  ///< The derivative of the logarithm.
  Vec bend;  ///< Minus the derivative of the rate.
};

/// From a link to a probability. Each outcome keeps its digits while the other nears 1.
struct Trial {
  Outcome success;
  Outcome failure;
};

/// From a distribution, for rows of weight 1. What a pass does not use is never computed.
struct RowTerms {
  Vec mean;
  Vec slope;
  Vec residual;
  Vec variance;  ///< At a dispersion of 1.
  Vec loss;      ///< Half the deviance.
  Vec score;
  Vec expected;
  Vec observed;
};

/// log(y / μ). The ratio keeps the digits of a large y, and the difference survives a μ of zero.
LEASTWISE_INLINE Vec log_ratio(Vec y, const Mean& mean) {
  const auto tiny = mean.log < -400;
  return simd::log(tiny ? y : y / mean.value) - (tiny ? mean.log : Vec{});
}

/// What most distributions of responses that are not negative have in common.
struct Amounts {
  static constexpr const char* rule = "zero or more";
  static constexpr bool separable = true;

  static bool allows(double y) { return !(y < 0); }

  /// A mean that suits the row by itself.
  static LEASTWISE_INLINE Vec guess(Vec y, double typical) { return y + 0.1 * typical; }

  /// A positive response is best fitted by a finite predictor, so it loses in either direction.
  static LEASTWISE_INLINE Vec margin(Vec y, Vec rate) { return y > 0 ? -simd::abs(rate) : -rate; }

  static double log_likelihood(double deviance, double constant, double, double) {
    return constant - deviance / 2;
  }
};

}  // namespace leastwise::reweighted
