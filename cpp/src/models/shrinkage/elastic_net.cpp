#include "leastwise/elastic_net.hpp"

#include <cmath>

#include "models/shrinkage/wide_path.hpp"
#include "runtime/parallel.hpp"

namespace leastwise {
namespace {

/// The most relative error that float64 moments may cause in a solution.
constexpr double coefficient_tolerance = 1e-9;

/// One training set's problem.
struct Task {
  Task(const Standardized& problem, double l1_ratio)
      : problem(problem), weights(problem, l1_ratio), gradient(null_gradient(problem)) {
    for (const Index j : weights.columns)
      largest_penalty = std::max(largest_penalty, std::abs(gradient[j]) / weights.lasso[j]);
  }

  const Standardized& problem;
  PenaltyWeights weights;
  std::vector<double> gradient;
  double largest_penalty = 0;  ///< The least at which every penalised slope is zero.
};

std::vector<double> default_penalties(const Task& task) {
  constexpr int count = 100;
  const double span = task.problem.rows > task.problem.predictors() ? 1e-4 : 1e-2;
  const double top = task.largest_penalty > 0 ? task.largest_penalty : 1;
  double bottom = span * top;
  // The top has the units of y but the ridge part's strength has none. So when y is large, the grid
  // must run further for that part to fade too.
  if (!task.weights.ridge.empty() && !task.weights.columns.empty()) {
    std::vector<double> ridge;
    for (const Index j : task.weights.columns) ridge.push_back(task.weights.ridge[j]);
    std::ranges::nth_element(ridge, ridge.begin() + ridge.size() / 2);
    bottom = std::min(bottom, 10 * span / ridge[ridge.size() / 2]);
  }
  std::vector<double> penalties(count);
  for (int k = 0; k < count; ++k) penalties[k] = top * std::pow(bottom / top, k / (count - 1.0));
  return penalties;
}

/// Fills wide gaps between penalties, because each solution is found quickest from a near one.
std::vector<Step> with_stepping_stones(const std::vector<double>& penalties, double top) {
  std::vector<Step> steps;
  double last = top;
  for (const double penalty : penalties) {
    while ((last *= last > 1e-3 * top ? 0.75 : 0.1) > std::max(penalty, 1e-16 * top))
      steps.push_back({last, false});
    steps.push_back({penalty, true});
    last = std::min(penalty, top);
  }
  return steps;
}

std::vector<SparseSolution> solve_tall_path(const Task& task, std::span<const Step> steps,
                                            bool can_extend, bool with_errors) {
  std::vector<SparseSolution> solutions;
  ActiveSet solver(task.problem, task.weights);
  for (const auto [penalty, wanted] : steps) {
    solver.solve(penalty);
    if (can_extend && task.problem.error > coefficient_tolerance * solver.least_pivot())
      throw Sample::Imprecise{};
    solutions.push_back(solver.solution(with_errors && wanted));
  }
  return solutions;
}

Path solve_path(const Task& task, const std::vector<double>& penalties, bool can_extend,
                std::vector<double>* digits = nullptr) {
  const std::vector<Step> steps = with_stepping_stones(penalties, task.largest_penalty);
  const std::vector<SparseSolution> solutions =
      task.problem.wide()
          ? solve_wide_path(task.problem, task.weights, steps, task.gradient, can_extend, digits)
          : solve_tall_path(task, steps, can_extend, digits);
  Matrix<double> theta(task.problem.predictors(), std::ssize(penalties));
  for (Index step = 0, k = 0; k < theta.columns(); ++k) {
    while (!steps[step].wanted) ++step;
    const SparseSolution& solution = solutions[step++];
    for (std::size_t i = 0; i < solution.columns.size(); ++i)
      theta(solution.columns[i], k) = solution.values[i];
    if (digits)
      digits->push_back(std::clamp(std::floor(-std::log10(solution.relative_error)), 0.0, 15.0));
  }
  return task.problem.restore(std::move(theta));
}

ElasticNetPath solve_all(const Sample& sample, const ElasticNetOptions& options) {
  ElasticNetPath result{options.penalties, {}, {}, {}, sample.standardize(options.scaling)};
  const Task whole(result.problem, options.l1_ratio);
  if (result.penalties.empty()) result.penalties = default_penalties(whole);
  const Index folds = sample.folds() > 1 ? sample.folds() : 0;
  result.fold_errors = {std::ssize(result.penalties), folds};
  parallel_for(folds + 1, [&](Index job) {
    if (job == 0) {
      result.path = solve_path(whole, result.penalties, sample.can_extend(),
                               options.estimate_digits ? &result.digits : nullptr);
      return;
    }
    const Standardized problem = sample.standardize(options.scaling, job - 1);
    const Path path =
        solve_path(Task(problem, options.l1_ratio), result.penalties, sample.can_extend());
    std::ranges::copy(sample.errors(path, job - 1), result.fold_errors.column(job - 1));
  });
  return result;
}

}  // namespace

ElasticNetPath elastic_net_path(Sample& sample, const ElasticNetOptions& options) {
  if (!(options.l1_ratio > 0 && options.l1_ratio <= 1))
    throw std::invalid_argument("l1_ratio must be above 0 and at most 1.");
  if (!std::ranges::all_of(options.penalties, [](double x) { return x > 0 && x < HUGE_VAL; }) ||
      !std::ranges::is_sorted(options.penalties, std::greater{}))
    throw std::invalid_argument("The penalties must be positive, finite and decreasing.");
  return sample.accurately([&] {
    try {
      return solve_all(sample, options);
    } catch (const NotConverged&) {
      if (sample.can_extend()) throw Sample::Imprecise{};
      throw;
    }
  });
}

}  // namespace leastwise
