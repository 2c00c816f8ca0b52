#include "models/reweighted/glm/penalized/problem.hpp"

#include <numeric>

#include "kernels/double_double.hpp"

namespace leastwise::reweighted {

PenalizedProblem::PenalizedProblem(const Likelihood& likelihood, const GlmPathOptions& options,
                                   std::span<const double> mean, std::span<const double> deviation,
                                   double weight)
    : likelihood(likelihood), basis{likelihood.intercept, std::ssize(mean), {}, {}, {}, {}} {
  const std::vector<double>& factors = options.scaling.penalty_factor;
  const double unit = likelihood.unit, l1_ratio = options.l1_ratio;
  const double per_row = likelihood.typical_curvature() * unit * unit;
  divisor = weight * per_row;
  const auto add_coordinate = [&](double lasso, double ridge, double lower, double upper) {
    weights.columns.push_back(std::ssize(weights.lasso));
    weights.lasso.push_back(lasso / per_row);
    if (l1_ratio < 1) weights.ridge.push_back(ridge / per_row);
    weights.lower.push_back(lower);
    weights.upper.push_back(upper);
    smooth &= lasso == 0 && lower == -HUGE_VAL && upper == HUGE_VAL;
  };
  if (basis.intercept) add_coordinate(0, 0, -HUGE_VAL, HUGE_VAL);
  for (Index j = 0; j < basis.predictors; ++j) {
    const double factor = factors.empty() ? 1 : factors[j];
    const double norm = basis.intercept ? deviation[j] : std::hypot(mean[j], deviation[j]);
    if (norm == 0 || std::isinf(factor)) continue;
    basis.kept.push_back(j);
    basis.center.push_back(basis.intercept ? mean[j] : 0);
    basis.scale.push_back(unit_scale(norm));
    const Units units = options.scaling.units;
    if (units == Units::raw && !(norm > 1e-140 && norm < 1e140))
      throw std::invalid_argument("The spread of predictor " + std::to_string(j + 1) +
                                  " is outside 1e-140 to 1e140, too extreme to penalise its raw "
                                  "slope. Rescale it, or standardize.");
    const double slope = unit * basis.scale.back();
    const double size = slope * (units == Units::deviation ? deviation[j]
                                 : units == Units::norm    ? norm
                                                           : 1);
    const bool bounded = !options.bounds.empty();
    add_coordinate(l1_ratio * factor * size, (1 - l1_ratio) * factor * size * size,
                   bounded ? options.bounds.lower[j] / slope : -HUGE_VAL,
                   bounded ? options.bounds.upper[j] / slope : HUGE_VAL);
  }
}

double PenalizedProblem::penalty_change(const Vector& from, const Vector& to) const {
  const Index rank = basis.rank();
  double change = 0;
  for (Index k = 0; k < predictors(); ++k)
    for (Index j = 0; j < rank; ++j) {
      const double a = from[k * rank + j], b = to[k * rank + j];
      change += weights.lasso[j] * (std::abs(b) - std::abs(a));
      if (!weights.ridge.empty()) change += weights.ridge[j] * (b - a) * (b + a) / 2;
    }
  return change;
}

void PenalizedProblem::center_classes(Vector& theta) const {
  const Index rank = basis.rank(), classes = predictors();
  const auto count = static_cast<double>(classes);
  Vector values(classes);
  for (Index j = 0; j < rank && classes > 1; ++j) {
    for (Index k = 0; k < classes; ++k) values[k] = theta[k * rank + j];
    const double lasso = weights.lasso[j], ridge = weights.ridge.empty() ? 0 : weights.ridge[j];
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    // The penalty's derivative in the shift, where so many values are below the shift.
    const auto slope = [&](double shift, Index below) {
      return lasso * static_cast<double>(2 * below - classes) + ridge * count * (shift - mean);
    };
    double shift = mean;
    if (lasso > 0) {
      if (slope(0, std::ranges::count_if(values, [](double x) { return x < 0; })) <= 0 &&
          slope(0, std::ranges::count_if(values, [](double x) { return x <= 0; })) >= 0)
        continue;
      std::ranges::sort(values);
      Index below = 0;
      while (below + 1 < classes && slope(values[below], below + 1) < 0) ++below;
      shift = values[below];
      if (const double excess = slope(shift, below); excess > 0) shift -= excess / (ridge * count);
    }
    for (Index k = 0; k < classes; ++k) theta[k * rank + j] -= shift;
  }
}

Path PenalizedProblem::restore(std::span<const Vector> thetas) const {
  Path path{Vector(basis.predictors), {}, {basis.predictors, std::ssize(thetas) * predictors()}};
  for (Index i = 0; i < basis.width(); ++i) path.center[basis.kept[i]] = basis.center[i];
  for (Vector theta : thetas) {
    center_classes(theta);
    for (Index k = 0; k < predictors(); ++k) {
      const double* own = theta.data() + k * basis.rank();
      double* slopes = path.slopes.column(std::ssize(path.levels));
      for (Index i = 0; i < basis.width(); ++i)
        slopes[basis.kept[i]] = own[basis.intercept + i] * likelihood.unit * basis.scale[i];
      path.levels.push_back(basis.intercept ? own[0] * likelihood.unit : 0);
    }
  }
  return path;
}

}  // namespace leastwise::reweighted
