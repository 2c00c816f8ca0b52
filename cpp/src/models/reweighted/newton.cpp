#include "models/reweighted/newton.hpp"

namespace leastwise::reweighted {

bool Newton::advance(const Sums& sums, bool trusted, double rounding) {
  if (!step_.empty()) {
    const double slope = inner(score_, step_), rise = sums.loss - loss_;
    const double next_slope = inner(sums.score, step_), noise = 1e-12 * std::abs(loss_) + rounding;
    // Where rounding hides the change in the loss, the slope decides (Hager and Zhang 2005).
    const bool descends =
        trusted || rise < -noise - 1e-3 * slope || (rise <= noise && next_slope >= -0.8 * slope);
    if (!descends || !std::isfinite(rise + next_slope)) {
      const double best =
          rise > noise ? slope / (2 * (rise + slope)) : slope / (slope - next_slope);
      for (double& value : step_) value *= best > 0.1 ? std::min(best, 0.5) : 0.1;
      return false;
    }
    theta_ = trial();
    constexpr std::size_t most_secants = 12;
    if (slope - next_slope > 1e-3 * slope)
      secants_.push_back({step_, moved(score_, -1, sums.score), slope - next_slope});
    if (secants_.size() > most_secants) secants_.pop_front();
  }
  if (sums.curvature.size()) {
    inverse_ = Inverse(sums.curvature);
    if (kind_ == Curvature::exact) secants_.clear();
  }
  loss_ = sums.loss;
  score_ = sums.score;
  step_ = solve(score_);
  return true;
}

void Newton::restart(Vector start) {
  theta_ = std::move(start);
  step_.clear();
  secants_.clear();
}

Vector Newton::solve(Vector score) const {
  Vector shares(secants_.size());
  for (Index k = std::ssize(secants_) - 1; k >= 0; --k) {
    shares[k] = inner(secants_[k].step, score) / secants_[k].product;
    add_multiple(score, -shares[k], secants_[k].change.data());
  }
  Vector step = inverse_.times(score);
  for (Index k = 0; k < std::ssize(secants_); ++k) {
    const Secant& secant = secants_[k];
    add_multiple(step, shares[k] - inner(secant.change, step) / secant.product, secant.step.data());
  }
  return step;
}

}  // namespace leastwise::reweighted
