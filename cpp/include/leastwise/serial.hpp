// The sums from which least squares with AR(1) errors follows, for every correlation at once.
#pragma once

#include "leastwise/covariance.hpp"
#include "leastwise/predict.hpp"
#include "leastwise/timeline.hpp"

namespace leastwise {

/// Sums over uₜ = √wₜ · [zₜ, rₜ / scale]: a whitened row, and the residual of a preliminary fit.
///
/// Each row and the next of its series are a pair, with a half-sum s and a half-difference d. If
/// their errors have the correlation φ, the pair adds (1 − φ) / (1 + φ) · s sᵀ + (1 + φ) / (1 − φ)
/// · d dᵀ to the Gram of the Prais–Winsten transform. A series' last and first rows are one more
/// pair, with φ = 0. Nothing in that cancels, however near ρ is to ±1.
struct SerialSums {
  std::vector<Index> gaps;   ///< The steps between a pair's rows. Zero stands for the series' ends.
  std::vector<Index> pairs;  ///< How many have each gap.
  Matrix<double> sums;       ///< For each gap a column, which holds the lower triangle of Σ s sᵀ.
  Matrix<double> differences;  ///< Likewise for Σ d dᵀ.
  Index size = 0;              ///< Of u.
  Index rows = 0;

  /// Uᵀ C⁻¹ U, where C is the errors' correlation matrix.
  Matrix<double> gram(double rho) const;
  /// log det C.
  double log_determinant(double rho) const;
};

/// Reads the rows once. There is one response, and `h` shares the whitening's centre. No time may
/// repeat within a series.
SerialSums serial_sums(const Dataset& data, const Timeline& timeline, const Whitening& whitening,
                       const LinearFunction& h, double scale);

/// The ρ of highest profile likelihood, restricted or not. It is ±1 if the likelihood has no peak.
/// Where every gap is even, its sign is unknown and taken as positive.
double estimate_rho(const SerialSums& sums, bool reml);

}  // namespace leastwise
