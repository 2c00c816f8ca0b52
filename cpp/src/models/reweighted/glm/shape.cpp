#include "models/reweighted/glm/shape.hpp"

#include "kernels/panel.hpp"
#include "leastwise/reweighted.hpp"
#include "models/reweighted/glm/families/negative_binomial.hpp"

namespace leastwise {

void ShapeSums::add(const ShapeSums& other) {
  score += other.score;
  information += other.information;
  excess += other.excess;
  squares += other.squares;
}

namespace reweighted {
namespace {

/// Σ w · the derivative in log θ, arranged so that no large terms cancel when θ is large.
double shape_score(const RowArrays& rows, double theta) {
  const NegativeBinomial family(theta);
  const Vec at_theta = simd::stirling_remainder_slope(simd::broadcast(theta));
  Vec total = {};
  for (Index i = 0; i < padded(rows.rows); i += simd::lanes) {
    const Vec y = simd::load(rows.y + i), w = simd::load(rows.weight + i);
    const Vec mean = simd::exp(simd::load(rows.eta + i) + simd::load(rows.offset + i));
    const Vec score = (simd::stirling_remainder_slope(y + theta) - at_theta) +
                      y / (2 * theta * (y + theta)) +
                      (family.log_shifted_ratio(y, mean) - (y - mean) / (mean + theta));
    total += w > 0 ? w * score : Vec{};
  }
  return theta * simd::sum(total);
}

}  // namespace

ShapeSums shape_sums(const RowArrays& rows, double theta) {
  ShapeSums sums;
  if (theta < HUGE_VAL) {
    constexpr double nudge = 1e-6;
    sums.score = shape_score(rows, theta);
    sums.information = (sums.score - shape_score(rows, theta * std::exp(nudge))) / nudge;
    return sums;
  }
  for (Index i = 0; i < padded(rows.rows); i += simd::lanes) {
    const Vec y = simd::load(rows.y + i), w = simd::load(rows.weight + i);
    const Vec mean = simd::exp(simd::load(rows.eta + i) + simd::load(rows.offset + i));
    sums.excess += simd::sum(w > 0 ? w * ((y - mean) * (y - mean) - y) : Vec{});
    sums.squares += simd::sum(w > 0 ? w * mean * mean : Vec{});
  }
  return sums;
}

ShapeEstimate estimate_shape(const std::function<ShapeSums(double theta)>& refit) {
  const ShapeSums poisson = refit(HUGE_VAL);
  if (!(poisson.excess > 1e-9 * std::sqrt(poisson.squares))) return {HUGE_VAL, NAN};

  // Secant steps in log θ, from the estimate by moments, within a bracket of the score's zero.
  double at = std::log(poisson.squares / poisson.excess), below = -HUGE_VAL, above = HUGE_VAL;
  double step = 0, last_score = 0;
  for (int iteration = 0; iteration < 200; ++iteration) {
    const ShapeSums sums = refit(std::exp(at));
    (sums.score > 0 ? below : above) = at;
    const double slope = step == 0 ? sums.information : (last_score - sums.score) / step;
    step = slope > 0 ? std::clamp(sums.score / slope, -2.0, 2.0) : std::copysign(1.0, sums.score);
    if (std::abs(step) < 1e-10 || above - below < 1e-10)
      return {std::exp(at), std::exp(at) / std::sqrt(sums.information)};
    if (!(at + step > below && at + step < above)) step = (below + above) / 2 - at;
    last_score = sums.score;
    at += step;
  }
  throw NotConverged("The negative binomial's theta was not found. Pass one as theta=.");
}

}  // namespace reweighted
}  // namespace leastwise
