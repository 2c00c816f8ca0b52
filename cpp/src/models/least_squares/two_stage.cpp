// Projecting on the instruments changes only the products among the instrumented predictors and the
// responses, which lose those of their first-stage residuals. So each stage and each test is least
// squares on an edited copy of one set of moments.
#include <numeric>

#include "kernels/double_double.hpp"
#include "leastwise/instruments.hpp"
#include "models/absorption/absorber.hpp"
#include "models/least_squares/normal_equations.hpp"

namespace leastwise {
namespace {

using Indices = std::vector<Index>;
using Combination = std::vector<double>;  ///< A multiplier for each scaled column.

Indices range(Index first, Index count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

Indices operator+(Indices a, const Indices& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// Moments, with each column's backward error.
struct Columns {
  DoubleDouble& product(Index i, Index j) {
    return moments.products(std::max(i, j), std::min(i, j));
  }
  DoubleDouble product(Index i, Index j) const {
    return moments.products(std::max(i, j), std::min(i, j));
  }

  Columns select(const Indices& predictors, const Indices& responses) const {
    const Indices chosen = predictors + responses;
    const auto pick = [&]<class T>(const std::vector<T>& values) {
      std::vector<T> picked;
      for (std::size_t k = 0; k < chosen.size() && !values.empty(); ++k)
        picked.push_back(values[chosen[k]]);
      return picked;
    };
    Columns part{moments, pick(perturbation), intercept};
    ExtendedMoments& m = part.moments;
    m.responses = std::ssize(responses);
    m.scale = pick(m.scale), m.mean = pick(m.mean), m.error = pick(m.error),
    m.noise = pick(m.noise);
    m.products = {m.width(), m.width()};
    for (Index j = 0; j < m.width(); ++j)
      for (Index i = j; i < m.width(); ++i) m.products(i, j) = product(chosen[i], chosen[j]);
    return part;
  }

  LeastSquaresFit fit() const {
    return NormalEquations(moments, intercept, perturbation).fit(Solver::extended_ldlt);
  }

  /// The residual of `response`, which is the k-th in a fit to these `predictors`.
  Combination residual(const Solution& fit, const Indices& predictors, Index k,
                       Index response) const {
    Combination combination(moments.width());
    combination[response] = 1;
    for (Index i = 0; i < std::ssize(predictors); ++i)
      combination[predictors[i]] = -std::ldexp(
          fit.coefficients(intercept + i, k),
          std::ilogb(moments.scale[response]) - std::ilogb(moments.scale[predictors[i]]));
    return combination;
  }

  /// Σ w a b; about the means, if there is a bias.
  DoubleDouble inner(const Combination& a, const Combination& b) const {
    DoubleDouble sum, mean_a, mean_b;
    for (Index j = 0; j < moments.width(); ++j) {
      mean_a += moments.mean[j] * a[j];
      mean_b += moments.mean[j] * b[j];
      DoubleDouble column;
      for (Index i = 0; b[j] != 0 && i < moments.width(); ++i) column += product(i, j) * a[i];
      sum += column * b[j];
    }
    return intercept ? sum : sum + mean_a * mean_b * moments.weight;
  }

  double raw_norm(Index j) const {
    return std::hypot(std::sqrt(product(j, j).high),
                      moments.mean[j].high * std::sqrt(moments.weight.high));
  }

  /// The root of the rounding in a combination's sum of squares.
  double error(const Combination& combination) const {
    double sum = 0;
    for (Index j = 0; j < moments.width(); ++j)
      sum = std::hypot(
          sum, combination[j] * (moments.error[j] + (intercept ? 0 : 0x1p-49 * raw_norm(j))));
    return sum;
  }

  /// How far the rounding of the stored columns can move a combination.
  double noise(const Combination& combination) const {
    double sum = 0;
    for (Index j = 0; j < moments.width(); ++j)
      sum += std::abs(combination[j]) * moments.noise[j] * raw_norm(j);
    return sum;
  }

  void clear(Index j) {
    for (Index i = 0; i < moments.width(); ++i) product(i, j) = 0;
    moments.mean[j] = 0;
  }

  ExtendedMoments moments;
  std::vector<double> perturbation;
  bool intercept;
};

/// Moves the last `count` predictors of a solution before the others.
void move_forward(Solution& fit, Index count) {
  const Index p = std::ssize(fit.center), terms = fit.coefficients.rows();
  const auto rotate = [&](double* end) { std::rotate(end - p, end - count, end); };
  for (Matrix<double>* matrix : {&fit.coefficients, &fit.root})
    for (Index k = 0; k < matrix->columns(); ++k) rotate(matrix->column(k) + terms);
  rotate(fit.center.data() + p);
  rotate(fit.unit_errors.data() + terms);
  for (Index& j : fit.aliased) j = (j + count) % p;
  for (Index& j : fit.null_space.columns) j = (j + count) % p;
  std::sort(fit.aliased.begin(), fit.aliased.end());
}

/// The same solution among all the predictors, of which its own are at `places`.
Solution widened(const Solution& fit, const Indices& places, const Columns& all) {
  const Index bias = all.intercept, p = all.moments.predictors();
  Solution wide = fit;
  wide.coefficients = {bias + p, fit.coefficients.columns()};
  wide.root = {bias + p, fit.root.columns()};
  wide.unit_errors.assign(bias + p, not_a_number);
  wide.center.assign(p, 0);
  for (Index j = 0; bias && j < p; ++j)
    wide.center[j] = all.moments.mean[j].high / all.moments.scale[j];
  for (Index from = 0; from < fit.coefficients.rows(); ++from) {
    const Index to = from < bias ? 0 : bias + places[from - bias];
    for (Index k = 0; k < fit.coefficients.columns(); ++k)
      wide.coefficients(to, k) = fit.coefficients(from, k);
    for (Index k = 0; k < fit.root.columns(); ++k) wide.root(to, k) = fit.root(from, k);
    wide.unit_errors[to] = fit.unit_errors[from];
  }
  for (Index& j : wide.aliased) j = places[j];
  for (Index& j : wide.null_space.columns) j = places[j];
  return wide;
}

/// The value at the rounded means of a function, with these slopes, that is zero at the true ones.
double at_center(const double* slopes, const Columns& all) {
  double value = 0;
  for (Index j = 0; all.intercept && j < all.moments.predictors(); ++j)
    value -= all.moments.mean[j].low / all.moments.scale[j] * slopes[j];
  return value;
}

/// Replaces each instrumented column in the root by its first stage.
void project_root(TwoStageFit& fit, const Indices& x, const Columns& all) {
  Solution &first = fit.first_stage, &second = fit.projected;
  const Index bias = all.intercept;
  for (Index a = 0; a < std::ssize(x); ++a) {
    first.coefficients(bias + x[a], a) = -1;
    first.level[a] = at_center(first.coefficients.column(a) + bias, all);
    for (Index k = 0; k < second.root.columns(); ++k) {
      const double share = second.root(bias + x[a], k);
      for (Index i = 0; i < second.root.rows(); ++i)
        second.root(i, k) += share * first.coefficients(i, a);
    }
  }
  for (Index k = bias; k < second.root.columns(); ++k)
    second.center_root[k] = at_center(second.root.column(k) + bias, all);
}

}  // namespace

TwoStageFit two_stage_least_squares(ExtendedMoments moments, const TwoStageOptions& options,
                                    const Absorption* absorption) {
  const Index endogenous = options.endogenous, responses = moments.responses;
  const Index exogenous = moments.predictors() - endogenous - options.instruments;
  if (endogenous < 1 || options.instruments < 0 || exogenous < 0)
    throw std::invalid_argument("The columns do not hold these predictors and instruments.");
  const Indices w = range(0, exogenous), x = range(exogenous, endogenous);
  const Indices wz = w + range(exogenous + endogenous, options.instruments);
  const Indices y = range(moments.predictors(), responses), outcomes = x + y;
  std::vector<double> perturbation;
  if (absorption) perturbation = allow_for(*absorption, moments);
  Columns all{std::move(moments), std::move(perturbation), options.intercept && !absorption};

  const LeastSquaresFit ordinary = all.select(w + x, y).fit();
  TwoStageFit fit;
  fit.first_stage = all.select(wz, x).fit();
  const LeastSquaresFit reduced_form = all.select(wz, y).fit();
  std::vector<Combination> residuals;
  for (Index k = 0; k < endogenous; ++k)
    residuals.push_back(all.residual(fit.first_stage, wz, k, x[k]));
  for (Index k = 0; k < responses; ++k)
    residuals.push_back(all.residual(reduced_form, wz, k, y[k]));

  // The second copy of the instrumented columns becomes their first-stage residuals.
  Columns projected = all, augmented = all.select(w + x + x, y);
  const Index controls = exogenous + endogenous;
  for (Index a = 0; a < endogenous; ++a) augmented.clear(controls + a);
  for (Index a = 0; a < std::ssize(outcomes); ++a) {
    projected.moments.error[outcomes[a]] = all.error(residuals[a]);
    if (a < endogenous)
      augmented.moments.error[controls + a] = all.error(residuals[a]) + all.noise(residuals[a]);
    for (Index b = 0; b <= a; ++b) {
      const DoubleDouble product = all.inner(residuals[a], residuals[b]);
      projected.product(outcomes[a], outcomes[b]) -= product;
      if (b >= endogenous) continue;
      augmented.product(controls + a, controls + b) = product;
      if (a >= endogenous) continue;
      augmented.product(exogenous + a, controls + b) = product;
      augmented.product(exogenous + b, controls + a) = product;
    }
    DoubleDouble& squares = projected.product(outcomes[a], outcomes[a]);
    if (all.intercept && squares.high < 0) squares = 0;
  }
  for (const Index j : ordinary.aliased) {
    projected.clear(j);
    if (j >= exogenous) augmented.clear(j + endogenous);
  }

  Solution& second = fit.second_stage = projected.select(w + x, y).fit();
  std::ranges::set_difference(second.aliased, ordinary.aliased,
                              std::back_inserter(fit.unidentified));
  const auto is_instrument = [&](Index j) { return j >= exogenous; };
  fit.instrument_rank =
      options.instruments - std::ranges::count_if(fit.first_stage.aliased, is_instrument);
  const LeastSquaresFit control = augmented.fit();
  fit.endogenous_rank = control.rank - ordinary.rank;
  const auto square = [](double value) { return value * value; };
  for (Index k = 0; k < responses; ++k) {
    const Combination residual = all.residual(second, w + x, k, y[k]);
    const double squares = all.inner(residual, residual).high;
    const double rms = squares <= 2 * square(all.error(residual))
                           ? 0
                           : std::sqrt(squares / all.moments.weight.high) / all.moments.scale[y[k]];
    fit.overidentified_share.push_back(square(std::exchange(second.residual_rms[k], rms) / rms));
    fit.endogenous_ratio.push_back(square(ordinary.residual_rms[k] / control.residual_rms[k]) - 1);
  }
  second.total_rms = ordinary.total_rms;
  second.center = ordinary.center;
  second.null_space = ordinary.null_space;
  fit.projected = widened(second, w + x, all);
  fit.first_stage = widened(fit.first_stage, wz, all);
  project_root(fit, x, all);
  move_forward(second, endogenous);
  return fit;
}

}  // namespace leastwise
