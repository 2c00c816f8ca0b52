#include "models/reweighted/digits.hpp"

namespace leastwise::reweighted {
namespace {

constexpr double unit_rounding = 0x1p-52;

/// The squared norms of some coefficients and of their errors.
struct Norms {
  double values = 0, errors = 0;

  void add(double value, double error, double weight) {
    values += (value * weight) * (value * weight);
    errors += (error * weight) * (error * weight);
  }
  /// Coefficients that are zero but for a negligible error are measured against the response.
  double digits() const {
    const bool zero = values <= errors && errors < 1e-16;
    return errors == 0 ? 15 : std::log10((zero ? 1 : values) / errors) / 2;
  }
};

}  // namespace

double predictor_rounding(const Basis& basis, const Vector& theta) {
  double largest = 1;
  for (const double deviation : basis.deviation) largest = std::max(largest, deviation);
  for (Index k = 0; k < std::ssize(basis.whitened); ++k) {
    double terms = basis.deviation[basis.whitened[k]];
    for (Index i = 0; i < k; ++i)
      terms += basis.deviation[basis.whitened[i]] * std::abs(basis.whitening(i, k));
    largest = std::max(largest, terms);
  }
  return 4 * unit_rounding * largest * (norm(theta) + 1);
}

double correct_digits(const Basis& basis, const Vector& theta, double error, ResponseUnits units) {
  const Index bias = basis.intercept;
  Norms centred, given;
  double origin = bias ? theta[0] + units.shift * units.scale : 0;
  double origin_error = error + unit_rounding * std::abs(origin);
  const Vector slopes = scaled_slopes(basis, theta.data());
  Vector squares(basis.width(), 1.0);
  for (Index i = 0, count = std::ssize(basis.whitened); i < count; ++i) {
    double& sum = squares[basis.whitened[i]] = 0;
    for (Index k = i; k < count; ++k) sum += basis.whitening(i, k) * basis.whitening(i, k);
  }
  for (Index i = 0; i < basis.width(); ++i) {
    const double slope = slopes[i], slope_error = error * std::sqrt(squares[i]),
                 center = basis.center[i] * basis.scale[i];
    centred.add(slope, slope_error, basis.deviation[i]);
    given.add(slope, slope_error, std::hypot(basis.deviation[i], center));
    origin -= slope * center;
    origin_error += slope_error * std::abs(center);
  }
  if (bias) given.add(origin, origin_error, 1);
  const double digits = std::min(centred.digits(), given.digits());
  return digits > 0 ? std::floor(10 * std::min(digits, 15.0)) / 10 : 0;
}

}  // namespace leastwise::reweighted
