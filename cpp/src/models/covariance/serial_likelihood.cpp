// The profile likelihood of ρ, from the sums alone.
#include <cmath>

#include "leastwise/serial.hpp"
#include "models/matrix_sums.hpp"
#include "runtime/parallel.hpp"

namespace leastwise {
namespace {

/// The correlation φ of a pair, by way of 1 − φ and 1 + φ, and its derivative by ρ.
struct Correlation {
  Correlation(double rho, Index gap) {
    if (gap == 0) return;
    const auto steps = static_cast<double>(gap);
    const double slack =
        gap == 1 ? 1 - std::abs(rho) : -std::expm1(steps * std::log(std::abs(rho)));
    const bool negative = rho < 0 && gap % 2;
    below = negative ? 2 - slack : slack;
    above = negative ? slack : 2 - slack;
    slope = steps * std::pow(rho, steps - 1);
  }

  double below = 1;
  double above = 1;
  double slope = 0;
};

/// Σ a · sums + b · differences, where `weights(correlation)` gives each gap's a and b.
template <class Weights>
Matrix<double> combine(const SerialSums& sums, double rho, const Weights& weights) {
  Matrix<double> total(sums.size, sums.size);
  for (Index g = 0; g < std::ssize(sums.gaps); ++g) {
    const auto [a, b] = weights(Correlation(rho, sums.gaps[g]));
    for (Index k = 0; k < total.size(); ++k)
      total.data()[k] += a * sums.sums(k, g) + b * sums.differences(k, g);
  }
  return symmetric(std::move(total));
}

/// −2 log L up to a constant, with the coefficients and σ at their best, and its derivative by ρ.
struct Deviance {
  double value;
  double slope;
};

/// The pivots of the Gram are the factors of det(ZᵀC⁻¹Z) and then the residual sum of squares.
/// Their derivatives are carried through the elimination beside them.
Deviance deviance_at(const SerialSums& sums, double rho, bool reml, bool with_slope) {
  const Index size = sums.size, rank = size - 1;
  Matrix<double> gram = sums.gram(rho), change(size, size);
  Deviance total{sums.log_determinant(rho), 0};
  if (with_slope) {
    change = combine(sums, rho, [](const Correlation& phi) {
      return std::pair(-2 * phi.slope / (phi.above * phi.above),
                       2 * phi.slope / (phi.below * phi.below));
    });
    for (Index g = 0; g < std::ssize(sums.gaps); ++g) {
      const Correlation phi(rho, sums.gaps[g]);
      total.slope +=
          static_cast<double>(sums.pairs[g]) * phi.slope * (1 / phi.above - 1 / phi.below);
    }
  }
  for (Index k = 0; k < size; ++k) {
    if (k % 64 == 63) check_interrupt();
    const double *column = gram.column(k), *column_change = change.column(k), pivot = column[k];
    if (!(pivot > 0)) return {HUGE_VAL, NAN};
    const auto count = static_cast<double>(k < rank ? reml : sums.rows - reml * rank);
    total.value += count * std::log(pivot);
    total.slope += count * column_change[k] / pivot;
    for (Index j = k + 1; j < size; ++j) {
      const double factor = column[j] / pivot;
      for (Index i = j; i < size; ++i) gram(i, j) -= factor * column[i];
      if (!with_slope) continue;
      const double factor_change = (column_change[j] - factor * column_change[k]) / pivot;
      for (Index i = j; i < size; ++i)
        change(i, j) -= factor * column_change[i] + factor_change * column[i];
    }
  }
  return total;
}

/// The Illinois method, where f(a) and f(b) have opposite signs.
template <class Function>
double find_zero(const Function& f, double a, double fa, double b, double fb) {
  for (int step = 0; step < 200 && fb != 0 && std::abs(b - a) > 1e-14; ++step) {
    const double next = b - fb * (b - a) / (fb - fa), value = f(next);
    if ((value < 0) == (fb < 0))
      fa /= 2;
    else
      a = b, fa = fb;
    b = next, fb = value;
  }
  return b;
}

}  // namespace

Matrix<double> SerialSums::gram(double rho) const {
  return combine(*this, rho, [](const Correlation& phi) {
    return std::pair(phi.below / phi.above, phi.above / phi.below);
  });
}

double SerialSums::log_determinant(double rho) const {
  double total = 0;
  for (Index g = 0; g < std::ssize(gaps); ++g) {
    const Correlation phi(rho, gaps[g]);
    total += static_cast<double>(pairs[g]) * std::log(phi.below * phi.above);
  }
  return total;
}

double estimate_rho(const SerialSums& sums, bool reml) {
  // The likelihood may have several peaks, so scan a grid that ends within 1e-10 of ±1.
  constexpr Index half = 24, points = 2 * half + 1;
  double grid[points], values[points];
  parallel_ranges(points, sums.size < 40 ? points : 1, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      grid[i] = std::tanh(std::sinh(3.2 * static_cast<double>(i - half) / half));
      values[i] = deviance_at(sums, grid[i], reml, false).value;
    }
  });
  const bool even = std::ranges::all_of(sums.gaps, [](Index gap) { return gap % 2 == 0; });
  const Index best = std::min_element(values + (even ? half : 0), values + points) - values;
  if (even && best == half) return 0;
  const double edge = best > half ? 1 : -1;
  // The restricted likelihood of a random walk levels off as ρ nears 1, instead of peaking.
  const double rounding = 1e-7 + 1e-13 * static_cast<double>(sums.rows);
  if (!(values[best] < std::min(values[0], values[points - 1]) - rounding)) return edge;
  const auto slope = [&](double rho) { return deviance_at(sums, rho, reml, true).slope; };
  // The peak is on the side to which the likelihood rises from the best point of the grid.
  const double here = slope(grid[best]);
  double other = grid[best + (here < 0 ? 1 : -1)], there = slope(other);
  for (int step = 0; step < 40 && !(here * there < 0); ++step)
    there = slope(other = (other + grid[best]) / 2);
  return here * there < 0 ? find_zero(slope, other, there, grid[best], here) : grid[best];
}

}  // namespace leastwise
