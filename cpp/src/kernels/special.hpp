// The normal tail and the gamma function, on whole vectors.
#pragma once

#include "kernels/elementary.hpp"

namespace leastwise::simd {

inline constexpr double log_two_pi = 1.8378770664093456;

/// log(1 + x), for x above −1.
LEASTWISE_INLINE Vec log1p(Vec x) {
  const Vec total = 1 + x;
  // The second term restores what the sum rounded away.
  return log(total) + (x - (total - 1)) / total;
}

/// Φ(−x) · exp(x² / 2), for x that is not negative.
LEASTWISE_INLINE Vec scaled_normal_tail(Vec x) {
  // Chebyshev's interpolant of (1 + x) times that, in (x − 5) / (x + 5). Its error is 1e-17.
  constexpr double coefficients[] = {
      -3.988633859076362e-10,  -2.8233272215198033e-10, 4.500725392483699e-09,
      3.628068239922474e-09,   -3.120147211148555e-08,  -2.6287875968785754e-08,
      1.9663442631365685e-07,  1.2788049453963476e-07,  -1.3077682743993444e-06,
      -7.034836922559561e-08,  9.060011716331432e-06,   -9.896096712884401e-06,
      -5.3607652870422455e-05, 0.00018233414474988366,  7.79161509574746e-06,
      -0.0016760723444742157,  0.006522000665119207,    -0.015170415402525146,
      0.02453696324390185,     -0.02640104296630763,    0.010002352385220747,
      0.03103036842596369,     -0.09155228183400893,    0.46151582985003775};
  const Vec t = 1 - 10 / (x + 5);
  Vec sum = {};
  for (const double coefficient : coefficients) sum = multiply_add(sum, t, broadcast(coefficient));
  return sum / (1 + x);
}

namespace detail {
/// Stirling's series are accurate from here on, and smaller arguments are moved up by as much.
inline constexpr int stirling_start = 12;
}  // namespace detail

/// log Γ(x) − (x − ½) log x + x − ½ log 2π, for positive x. Likelihoods written with it do not
/// cancel at large counts (Loader 2000).
LEASTWISE_INLINE Vec stirling_remainder(Vec x) {
  constexpr int shift = detail::stirling_start;
  const auto small = x < shift;
  const Vec z = small ? x + shift : x, r = 1 / z, s = r * r;
  const Vec series =
      r * (1.0 / 12 -
           s * (1.0 / 360 -
                s * (1.0 / 1260 - s * (1.0 / 1680 - s * (1.0 / 1188 - s * (691.0 / 360360))))));
  Vec product = broadcast(1);
  for (int i = 1; i < shift; ++i) product *= (x + i) * r;
  return small ? series + (x + 0.5) * log(z / x) - log(product) - shift : series;
}

/// That remainder's derivative, ψ(x) − log x + 1 / 2x.
LEASTWISE_INLINE Vec stirling_remainder_slope(Vec x) {
  constexpr int shift = detail::stirling_start;
  const auto small = x < shift;
  const Vec z = small ? x + shift : x, r = 1 / z, s = r * r;
  const Vec series =
      -s *
      (1.0 / 12 -
       s * (1.0 / 120 - s * (1.0 / 252 - s * (1.0 / 240 - s * (1.0 / 132 - s * (691.0 / 32760))))));
  Vec numerator = broadcast(0.5), denominator = x;
  for (int i = 1; i < shift; ++i) {
    numerator = numerator * (x + i) + denominator;
    denominator *= x + i;
  }
  return small ? series + log(z / x) - 0.5 * r - numerator / denominator : series;
}

}  // namespace leastwise::simd
