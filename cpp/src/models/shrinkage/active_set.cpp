#include "models/shrinkage/active_set.hpp"

#include <cstdio>

#include "kernels/double_double.hpp"
#include "kernels/panel.hpp"
#include "leastwise/elastic_net.hpp"
#include "linalg/dense.hpp"
#include "models/shrinkage/scattered.hpp"
#include "runtime/parallel.hpp"

namespace leastwise {

PenaltyWeights::PenaltyWeights(const Standardized& problem, double l1_ratio)
    : lasso(problem.predictors()), ridge(l1_ratio < 1 ? problem.predictors() : 0) {
  for (Index j = 0; j < problem.predictors(); ++j) {
    const double scale = problem.penalty_scale[j], factor = problem.penalty_factor[j];
    if (scale == 0) continue;
    columns.push_back(j);
    lasso[j] = l1_ratio * factor * scale / problem.unit.back();
    if (l1_ratio < 1) ridge[j] = (1 - l1_ratio) * factor * scale * scale;
  }
}

ActiveSet::ActiveSet(const Standardized& problem, const PenaltyWeights& weights)
    : problem_(problem),
      weights_(weights),
      system_(problem, weights.ridge),
      candidates_(weights.columns),
      sign_(problem.predictors()),
      gradient_(padded(problem.predictors() + 1)) {}

void ActiveSet::restrict_to(std::vector<Index> candidates) {
  candidates_ = std::move(candidates);
  gradient_is_current_ = false;
  earlier_penalty_ = 0;
}

void ActiveSet::gradient_from_rows() {
  const Index height = problem_.height(), count = std::ssize(candidates_);
  const double* y = problem_.column(problem_.predictors());
  residuals_.assign(y, y + height);
  pointers_.clear();
  for (const Index j : active()) pointers_.push_back(problem_.column(j));
  subtract_combination(pointers_, values_.data(), height, residuals_.data());

  pointers_.clear();
  for (const Index j : candidates_) pointers_.push_back(problem_.column(j));
  work_.resize(count);
  dots_with(pointers_, residuals_.data(), height, work_.data());
  for (Index k = 0; k < count; ++k) gradient_[candidates_[k]] = work_[k];
}

void ActiveSet::gradient_from_extended_gram() {
  const Index p = problem_.predictors();
  const auto entry = [&](Index i, Index j) {
    return DoubleDouble(problem_.gram(i, j), problem_.gram_low(i, j));
  };
  std::vector<DoubleDouble> sums(p);
  for (Index i = 0; i < p; ++i) sums[i] = entry(i, p);
  for (Index k = 0; k < std::ssize(values_); ++k)
    for (Index i = 0, j = active()[k]; i < p; ++i) sums[i] -= entry(i, j) * values_[k];
  for (Index i = 0; i < p; ++i) gradient_[i] = sums[i].high;
}

void ActiveSet::update_gradient() {
  double size = 1;
  for (const double value : values_) size += std::abs(value);
  rounding_ = 16 * rounding_unit<double> * size;
  gradient_is_current_ = true;
  if (problem_.wide()) return gradient_from_rows();
  if (exact_gradient_) return gradient_from_extended_gram();
  const Matrix<double>& gram = problem_.gram;
  std::copy_n(gram.column(problem_.predictors()), gram.rows(), gradient_.begin());
  pointers_.clear();
  for (const Index j : active()) pointers_.push_back(gram.column(j));
  subtract_combination(pointers_, values_.data(), gram.rows(), gradient_.data());
}

bool ActiveSet::measure_imbalance() {
  bool negligible = true;
  imbalance_.resize(values_.size());
  for (Index k = 0; k < std::ssize(values_); ++k) {
    const Index j = active()[k];
    const double threshold = penalty_ * weights_.lasso[j];
    const double pull = weights_.ridge.empty() ? 0 : penalty_ * weights_.ridge[j] * values_[k];
    imbalance_[k] = gradient_[j] - pull - threshold * sign_[j];
    negligible &= std::abs(imbalance_[k]) <= tolerance * threshold + rounding_;
  }
  return negligible;
}

std::vector<Index> ActiveSet::violators(const std::vector<double>& gradient) {
  std::vector<Index> found;
  for (const Index j : candidates_)
    if (std::abs(gradient[j]) > bound(penalty_ * weights_.lasso[j], rounding_) && sign_[j] == 0)
      found.push_back(j);
  const auto excess = [&](Index j) { return std::abs(gradient[j]) - penalty_ * weights_.lasso[j]; };
  std::ranges::sort(
      found, [&](Index a, Index b) { return std::pair(excess(b), a) < std::pair(excess(a), b); });
  return found;
}

void ActiveSet::admit(std::vector<Index> columns, const std::vector<double>& gradient,
                      bool force_first) {
  // Correlated columns violate together, and few of them would stay.
  const std::size_t most = 8 + values_.size() / (system_.in_row_space() ? 1 : 4);
  if (columns.size() > most) columns.resize(most);
  system_.append(columns, force_first);
  for (std::size_t k = values_.size(); k < active().size(); ++k)
    sign_[active()[k]] = std::copysign(1.0, gradient[active()[k]]);
  values_.resize(active().size());
}

// The lasso's gradient is piecewise linear in the penalty, so extrapolating it finds most of the
// columns that are about to enter, and saves a round.
void ActiveSet::admit_forecast(double previous_penalty) {
  if (earlier_penalty_ > previous_penalty && previous_penalty > penalty_) {
    const double reach = (previous_penalty - penalty_) / (earlier_penalty_ - previous_penalty);
    std::vector<double>& forecast = earlier_gradient_;
    for (const Index j : candidates_)
      forecast[j] = gradient_[j] + reach * (gradient_[j] - forecast[j]);
    admit(violators(forecast), forecast, false);
  }
  earlier_gradient_.resize(gradient_.size());
  for (const Index j : candidates_) earlier_gradient_[j] = gradient_[j];
  earlier_penalty_ = previous_penalty;
}

void ActiveSet::release(Index position) {
  sign_[active()[position]] = 0;
  system_.remove(position);
  values_.erase(values_.begin() + position);
  imbalance_.erase(imbalance_.begin() + position);
}

double ActiveSet::descend(bool boldly) {
  std::vector<double>& step = work_;
  for (double largest = 0;;) {
    check_interrupt();
    step = imbalance_;
    system_.solve(step.data());
    const Index count = std::ssize(step);
    double length = 1;
    Index blocking = -1, crossings = 0;
    for (Index k = 0; k < count; ++k) {
      if ((values_[k] + step[k]) * sign_[active()[k]] > 0) continue;
      ++crossings;
      const double reach = values_[k] == 0 ? 0 : -values_[k] / step[k];
      if (reach <= length) length = reach, blocking = k;
    }
    // Releasing them all at once need not lower the objective, but usually saves many solves.
    if (boldly && length > 0 && crossings > (system_.in_row_space() ? 0 : 4) &&
        system_.least_pivot() > 1e-2)
      length = 1, blocking = -1;
    for (Index k = 0; k < count; ++k) {
      values_[k] += length * step[k];
      imbalance_[k] *= 1 - length;
      largest = std::max(largest, length * std::abs(step[k]));
    }
    for (Index k = count - 1; k >= 0 && crossings > 0; --k) {
      const double sign = sign_[active()[k]];
      if (k == blocking || (values_[k] * sign <= 0 && step[k] * sign <= 0)) release(k);
    }
    if (blocking < 0) return largest;
  }
}

void ActiveSet::solve(double penalty) {
  constexpr Index bold_rounds = 8, most_refinements = 30;
  const double previous_penalty = std::exchange(penalty_, penalty);
  system_.set_penalty(penalty);
  if (!gradient_is_current_) update_gradient();
  admit_forecast(previous_penalty);

  double change = HUGE_VAL;
  Index refinements = 0;
  for (Index round = 0; round < 200 + 4 * std::ssize(values_); ++round) {
    const bool balanced = measure_imbalance() && std::ranges::count(values_, 0.0) == 0;
    // Until a step has been taken at this penalty, the violators say little.
    std::vector<Index> entering;
    if (balanced || (round > 0 && round < bold_rounds)) entering = violators(gradient_);
    if (balanced && entering.empty()) {
      const double pivot = system_.least_pivot();
      least_pivot_ = std::min(least_pivot_, pivot);
      if (pivot > least_plain_pivot || problem_.gram_low.size() == 0) return;
      if (!std::exchange(exact_gradient_, true)) {
        update_gradient();
        change = HUGE_VAL;
        continue;
      }
      if (change <= 100 * rounding_ || ++refinements > most_refinements) return;
    }
    if (!entering.empty()) {
      admit(std::move(entering), gradient_, balanced);
      measure_imbalance();
    }
    change = descend(round < bold_rounds);
    update_gradient();
  }
  char message[200];
  std::snprintf(message, sizeof message,
                "No solution at penalty %.6g met the optimality conditions: the columns are too "
                "nearly dependent for so small a penalty. Use a larger one.",
                penalty);
  throw NotConverged(message);
}

double ActiveSet::relative_error() {
  const Index count = std::ssize(values_);
  if (count == 0) return 0;
  const auto norm = [=](const std::vector<double>& x) {
    return std::sqrt(dot(x.data(), x.data(), count));
  };
  // Inverse iteration, from an irregular start, estimates ‖H⁻¹‖.
  std::vector<double> probe(count), step = imbalance_;
  for (Index k = 0; k < count; ++k) probe[k] = std::fmod(0.618 * static_cast<double>(k), 1) - 0.4;
  for (int pass = 0; pass < 3; ++pass) {
    const double length = norm(probe);
    for (double& value : probe) value /= length;
    system_.solve(probe.data());
  }
  system_.solve(step.data());
  const double error = problem_.error + (exact_gradient_ ? 0 : 4 * rounding_unit<double>);
  const double size = norm(values_), spread = std::sqrt(static_cast<double>(count));
  return (4 * norm(step) + (norm(probe) * error + rounding_unit<double>)*spread * (1 + size)) /
         size;
}

void ActiveSet::return_to(const SparseSolution& solution) {
  std::vector<double> wanted(sign_.size());
  for (std::size_t k = 0; k < solution.columns.size(); ++k)
    wanted[solution.columns[k]] = solution.values[k];
  for (Index k = std::ssize(values_) - 1; k >= 0; --k)
    if (wanted[active()[k]] == 0) release(k);
  std::vector<Index> missing;
  for (const Index j : solution.columns)
    if (sign_[j] == 0) missing.push_back(j);
  system_.append(missing, std::ssize(missing));
  values_.clear();
  for (const Index j : active()) {
    values_.push_back(wanted[j]);
    sign_[j] = std::copysign(1.0, wanted[j]);
  }
  imbalance_.resize(values_.size());
  gradient_is_current_ = false;
  penalty_ = 0;
}

}  // namespace leastwise
