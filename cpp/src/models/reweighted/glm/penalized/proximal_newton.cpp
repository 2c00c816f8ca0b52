#include "models/reweighted/glm/penalized/proximal_newton.hpp"

#include "models/reweighted/newton.hpp"

namespace leastwise::reweighted {
namespace {

double sum_of_sizes(const Vector& values) {
  double sum = 1;
  for (const double value : values) sum += std::abs(value);
  return sum;
}

}  // namespace

ProximalNewton::ProximalNewton(const PenalizedProblem& problem, const SmoothLoss& loss,
                               double penalty, Expansion start)
    : problem_(&problem), loss_(&loss), penalty_(penalty), point_(std::move(start)) {
  plan();
}

bool ProximalNewton::wants_curvature(double cost) const {
  if (cost == 0 || troubled_) return true;
  // An old curvature is wrong by about the distance moved, until the steps show better.
  const double rate = point_.fresh ? std::min(0.5, distance_ / 4) : rate_;
  if (rate >= 0.9) return true;
  const double steps_left = std::log(tolerance / distance_) / std::log(rate);
  const double with_new =
      std::log2(std::max(1.0, std::log(tolerance) / std::log(std::min(0.3, distance_)))) + 1;
  return loss_->exact ? steps_left > with_new + cost : distance_ > 0.02 * (1 + cost);
}

double ProximalNewton::promise(const Vector& theta) const {
  return inner(point_.score, moved(theta, -1, point_.theta)) -
         penalty_ * problem_->penalty_change(point_.theta, theta);
}

double ProximalNewton::trial_loss() const {
  return point_.loss - inner(point_.score, moved(trial_, -1, point_.theta));
}

void ProximalNewton::advance(Expansion next) {
  ++evaluations_;
  const double rise =
      next.loss - point_.loss + penalty_ * problem_->penalty_change(point_.theta, next.theta);
  const double size = std::abs(point_.loss);
  const double noise =
      1e-13 * (1 + size) + 1e-15 * sum_of_sizes(point_.theta) * (1 + std::sqrt(size));
  if (!(rise <= noise - 1e-4 * std::max(0.0, promise(next.theta))) ||
      !std::isfinite(norm(next.score))) {
    // The mixed step gives way to the model's own, and then that is shortened.
    if (steps_.size() == 1) length_ *= rise < 10 * (1 + size) ? 0.4 : 0.1;
    steps_.erase(steps_.begin(), steps_.end() - 1);
    trial_ = length_ == 1 ? steps_[0].minimum : moved(point_.theta, length_, steps_[0].change);
    troubled_ = true;
    if (length_ < 1e-40) evaluations_ += most_evaluations;
    return;
  }
  if (next.fresh) solver_.reset();
  if (next.fresh && loss_->exact) steps_.clear();
  if (!next.fresh) next.curvature = point_.curvature;
  point_ = std::move(next);
  plan();
}

void ProximalNewton::plan() {
  if (!solver_) solver_ = point_.curvature->solver(penalty_);
  Vector minimum = solver_->minimum(point_.theta, point_.score,
                                    loss_->exact ? std::clamp(distance_ / 10, 1e-4, 0.1) : 0.02);
  Vector change = moved(minimum, -1, point_.theta);
  const double distance = norm(change), rounding = 1e-15 * sum_of_sizes(point_.theta);
  rate_ = distance / std::exchange(distance_, distance);
  long_steps_ += distance > 0.02;
  // Along a direction that the rows hardly inform, rounding in the score keeps the steps long.
  const bool only_noise =
      rate_ > 0.7 && point_.fresh && promise(minimum) <= 10 * rounding * distance;
  const bool newtons = point_.fresh && loss_->exact;
  const double left = rate_ > 0 && distance < 1e-6
                          ? distance * std::min(1.0, newtons ? rate_ : 0.05 + 3 * rate_)
                          : distance;
  converged_ = left <= tolerance + rounding || only_noise;
  troubled_ = rate_ > 0.9;

  constexpr std::size_t most_steps = 12;
  steps_.push_back({std::move(minimum), std::move(change)});
  if (steps_.size() > most_steps) steps_.pop_front();
  length_ = 1;
  trial_ = steps_.size() > 1 && !only_noise ? mixed() : steps_.back().minimum;
  if (converged_) solver_.reset();
}

Vector ProximalNewton::mixed() const {
  // The combination of the steps whose changes cancel best, from the latest back.
  const Index count = std::ssize(steps_) - 1;
  const Step& last = steps_.back();
  std::vector<Vector> differences;
  Matrix<double> gram(count, count);
  Vector products(count);
  for (Index k = 0; k < count; ++k) {
    differences.push_back(moved(steps_[count - k].change, -1, steps_[count - k - 1].change));
    for (Index j = 0; j <= k; ++j) gram(k, j) = inner(differences[k], differences[j]);
    gram(k, k) *= 1 + 1e-10;
    products[k] = inner(differences[k], last.change);
  }
  const Vector shares = Inverse(gram).times(products);
  Vector mix = last.minimum;
  for (Index k = 0; k < count; ++k)
    add_multiple(mix, -shares[k],
                 moved(steps_[count - k].minimum, -1, steps_[count - k - 1].minimum).data());

  // What the model puts at zero or on a bound stays there, and nothing crosses either.
  const Penalty& weights = problem_->weights;
  for (std::size_t i = 0; i < mix.size() && !problem_->smooth; ++i) {
    const std::size_t j = i % weights.lasso.size();
    const double plain = last.minimum[i];
    if (weights.lasso[j] > 0 && mix[i] * plain <= 0) mix[i] = 0;
    const bool on_bound = plain == weights.lower[j] || plain == weights.upper[j];
    mix[i] = on_bound ? plain : std::clamp(mix[i], weights.lower[j], weights.upper[j]);
  }
  return mix;
}

}  // namespace leastwise::reweighted
