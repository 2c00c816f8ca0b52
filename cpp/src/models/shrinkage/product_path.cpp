#include "models/shrinkage/product_path.hpp"

#include <numeric>

#include "kernels/noise.hpp"
#include "kernels/reader.hpp"
#include "models/iterative/solve.hpp"
#include "models/shrinkage/path_errors.hpp"
#include "models/shrinkage/standardize.hpp"

namespace leastwise {
namespace {

using Vector = std::vector<double>;

// Violations of the optimality conditions, where y and every column have unit norm.
constexpr double fine_tolerance = 1e-13, rough_tolerance = 1e-9, stone_tolerance = 1e-4;

iterative::Solver solver_of(const Standardized& problem) {
  const ProductRows& rows = *problem.products;
  return {{rows.z, rows.weights, rows.scores}, Vector(rows.z.width())};
}

/// The weights times one penalty, with an entry for the bias.
Penalty penalty_at(const Standardized& problem, const PenaltyWeights& weights, double penalty) {
  const auto widened = [&](const Vector& values, double factor) {
    Vector all(values.empty() ? 0 : problem.intercept + values.size());
    for (std::size_t j = 0; j < values.size(); ++j) all[problem.intercept + j] = factor * values[j];
    return all;
  };
  const bool has_lasso =
      penalty > 0 && std::ranges::any_of(weights.lasso, [](double x) { return x > 0; });
  return {has_lasso ? widened(weights.lasso, penalty) : Vector(), widened(weights.ridge, penalty),
          widened(weights.lower, 1), widened(weights.upper, 1)};
}

/// Where the penalty is zero, its limit: the least norm in its own units.
Vector norm_of_slopes(const Standardized& problem) {
  if (!free_columns(problem).empty())
    throw std::invalid_argument(
        "With so many sparse columns, a penalty of zero cannot be combined with unpenalised "
        "columns. Use a positive penalty.");
  Vector metric(problem.intercept);
  for (Index j = 0; j < problem.predictors(); ++j)
    metric.push_back(problem.penalty_factor[j] * std::pow(problem.penalty_scale[j], 2));
  return metric;
}

}  // namespace

Standardized standardize_products(const Dataset& data, const Scaling& scaling) {
  const Index n = data.rows(), p = data.predictors();
  Standardized problem = blank_problem(p, scaling);
  Spreads spreads = spreads_of(data.table, data.weights);
  const Vector noise = column_noise(data.table);
  Vector scale(p + 1), shares = row_shares(data), y(padded(n), 1.0);
  for (Index j = 0; j <= p; ++j)
    scale[j] = describe_column(problem, j, {spreads.mean[j], spreads.deviation[j], noise[j], 1},
                               scaling.units);

  if (data.weights) read_column(data.table, *data.weights, 0, n, y.data());
  const Index heaviest = std::ranges::max_element(shares) - shares.begin();
  problem.root_weight = std::sqrt(y[heaviest]) / std::sqrt(shares[heaviest]);
  for (Index i = 0; i < n; ++i) {
    problem.rows += y[i] > 0;
    if (data.weights && y[i] > 0) problem.log_weight += std::log(y[i]);
  }

  read_column(data.table, data.table.columns.back(), 0, n, y.data());
  y.resize(n);
  for (Index i = 0; i < n; ++i) y[i] = shares[i] * ((y[i] - problem.mean[p].high) * scale[p]);
  Table x = data.table;
  x.columns.pop_back();
  scale.pop_back();
  problem.products = std::shared_ptr<ProductRows>(
      new ProductRows{{x, scaling.intercept, spreads, scale}, std::move(shares), std::move(y)});
  return problem;
}

Vector product_gradient(const Standardized& problem, const PenaltyWeights& weights) {
  const ProductRows& rows = *problem.products;
  Vector gradient;
  if (free_columns(problem).empty()) {
    gradient = rows.z.cross(rows.scores);
  } else {
    iterative::Solver solver = solver_of(problem);
    Penalty only_free{Vector(rows.z.width())};
    for (const Index j : weights.columns) only_free.lasso[problem.intercept + j] = 1e100;
    solver.solve(only_free, fine_tolerance);
    gradient = solver.gradient();
  }
  return {gradient.begin() + problem.intercept, gradient.end()};
}

Vector ridge_grid(const Standardized& problem, const PenaltyWeights& weights,
                  const Vector& gradient) {
  // If signal and noise were equal, the best penalty would be the trace of the penalty's own Gram,
  // over the rows. The curvature along the first step shows what it takes to leave almost nothing.
  const ProductRows& rows = *problem.products;
  Vector step(rows.z.width());
  double trace = 0, squares = 0;
  for (const Index j : weights.columns) {
    if (weights.ridge[j] == 0) continue;
    trace += 1 / weights.ridge[j];
    step[problem.intercept + j] = gradient[j] / weights.ridge[j];
    squares += gradient[j] * gradient[j] / weights.ridge[j];
  }
  if (squares == 0) return {1};
  const double even = trace / static_cast<double>(problem.rows);
  const double curvature =
      dot(step.data(), rows.z.gram_times(rows.weights, step).data(), rows.z.width()) / squares;
  Vector penalties{1e3 * std::max(even, curvature)};
  while (penalties.back() > 2e-3 * even) penalties.push_back(penalties.back() / 2);
  return penalties;
}

Path solve_product_path(const Standardized& problem, const PenaltyWeights& weights,
                        std::span<const double> penalties, double top, bool rough,
                        std::vector<double>* digits) {
  const Index p = problem.predictors(), bias = problem.intercept;
  const double tolerance = rough ? rough_tolerance : fine_tolerance;
  Matrix<double> thetas(p, std::ssize(penalties));
  Vector levels;
  std::optional solver = solver_of(problem);
  for (Index k = 0; k < thetas.columns(); ++k) {
    const Penalty penalty = penalty_at(problem, weights, penalties[k]);
    double error = HUGE_VAL;
    if (penalties[k] == 0 && penalty.lower.empty()) {
      if (k > 0) solver.emplace(solver_of(problem));
      error = solver->solve_nearest(norm_of_slopes(problem), tolerance);
    } else {
      // From far above, nearly every column would enter at once.
      while (!penalty.lasso.empty() && (top /= 30) > 10 * penalties[k])
        solver->solve(penalty_at(problem, weights, top), stone_tolerance);
      solver->solve(penalty, tolerance);
      top = penalties[k];
      if (digits) error = solver->relative_error(penalty);
    }
    if (digits) digits->push_back(std::clamp(std::floor(-std::log10(error)), 0.0, 15.0));
    const Vector theta = solver->theta();
    std::copy_n(theta.begin() + bias, p, thetas.column(k));
    levels.push_back(bias ? theta[0] * problem.unit[p] : 0);
  }
  Path path = problem.restore(std::move(thetas));
  for (std::size_t k = 0; k < levels.size(); ++k) path.levels[k] += levels[k];
  return path;
}

}  // namespace leastwise
