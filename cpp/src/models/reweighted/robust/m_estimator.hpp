// Newton's method finds the coefficients for a given scale, and a secant search finds the scale
// that their residuals reproduce. The two run together, and share each pass.
#pragma once

#include "models/reweighted/design.hpp"
#include "models/reweighted/newton.hpp"
#include "models/reweighted/order_statistics.hpp"
#include "models/reweighted/robust/losses.hpp"
#include "models/reweighted/robust/scale_search.hpp"

namespace leastwise::reweighted {

struct Iterate {
  Vector theta;
  double scale = 0;
  Index iterations = 0;
  bool converged = false;
  /// How far θ moves when the residuals, or the scale, are in error by 1.
  double sensitivity = 0;
  double precision = 0;  ///< The error in either that was allowed at the end.
};

template <class L>
class MEstimator {
  using Vec = simd::Vec;

 public:
  MEstimator(const Design& design, L loss, double root_mean_weight)
      : design_(design), loss_(loss), unit_(root_mean_weight), sizes_(padded(design.rows())) {}

  /// The rounding in a residual. A scale that sinks towards zero stalls within `resolution`.
  double rounding(const Vector& theta) const { return 4e-15 * unit_ * (norm(theta) + 1); }
  double resolution(const Vector& theta) const { return 256 * rounding(theta); }

  /// Starts from `state`, whose scale may be unknown. The tolerance is relative to the scale.
  Iterate solve(Iterate state, double tolerance, Index most_iterations) {
    state.converged = false;
    if (state.scale == 0) state.scale = measure(state.theta);
    if (design_.rows() < 20 * design_.rank() + 100) {
      // There can be several solutions. The usual one is where classical reweighting leads.
      reweight(state, 1e-4, 500);
    }
    caution_ = least_caution;
    Newton newton(state.theta,
                  L::convex ? Newton::Curvature::exact : Newton::Curvature::approximate);
    ScaleSearch search;
    double& scale = state.scale;
    double staleness = HUGE_VAL;
    Index updates = 0, steps = 0;
    for (state.iterations = 0; state.iterations < most_iterations; ++state.iterations) {
      state.theta = newton.trial();
      // Rounding alone can keep the steps above the tolerance, where the loss is flat.
      const double leeway = std::pow(10, std::min<Index>(state.iterations / 60, 4));
      const double floor = rounding(state.theta);
      const double zero = std::min(leeway * floor, resolution(state.theta));
      if (scale <= zero && measure(state.theta) <= zero)
        return {state.theta, 0, state.iterations, true, 10 / unit_, resolution(state.theta)};

      if (staleness > 0.1 || steps > 2 || design_.rank() <= 8) staleness = 0;
      const Sums sums = evaluate(state.theta, scale, staleness == 0);
      const bool accepted =
          newton.advance(sums, false, static_cast<double>(design_.rows()) * scale * floor);
      // Very heavy outliers that pull against each other keep steps short even at that share.
      const double least = L::convex && state.iterations > 20 ? 1e-20 : least_caution;
      caution_ = std::clamp(caution_ * (accepted ? 0.3 : 30), least, 1.0);
      const double size = length(newton.step(), newton.score());
      const double precision = leeway * tolerance * scale + floor / 8;
      const bool exact = size <= precision;
      ++steps;
      staleness += size / scale;
      if (!accepted && !exact) {
        if (steps > 8) newton.restart(newton.theta());
        continue;
      }

      // Rough coefficients will do while the scale is further off, unless that is not converging.
      const double slack = updates < 12 ? 0.25 : 0;
      if (size > slack * scale + precision) continue;
      const double gap = own_scale() - scale;
      if (exact && std::abs(gap) <= 4 * precision) {
        state.theta = newton.trial();
        if (scale <= resolution(state.theta)) scale = 0;
        state.converged = true;
        note_precision(state, newton.inverse(), 4 * precision);
        break;
      }
      if (size > slack * std::abs(gap) + precision) continue;
      search.forget_bracket_if_narrower_than(precision / 4);
      const double next = std::max(search.next(scale, gap, exact), floor / 2);
      newton.restart(moved(newton.trial(), next - scale, newton.solve(sums.drift)));
      staleness += std::abs(next / scale - 1);
      scale = next;
      ++updates;
      steps = 0;
    }
    return state;
  }

  /// Classical reweighting, which is slow but steady. The scale closes a `share` of its gap at each
  /// step. Returns whether both have settled.
  bool reweight(Iterate& state, double tolerance, Index most_steps, double share = 1) {
    caution_ = 1;
    if (state.scale == 0) state.scale = measure(state.theta);
    for (Index step = 0; step < most_steps && state.scale > resolution(state.theta); ++step) {
      const Sums sums = evaluate(state.theta, state.scale, true);
      const Inverse inverse(sums.curvature);
      const Vector change = inverse.times(sums.score);
      // Its steps can be a thousandth of the way that is left.
      note_precision(state, inverse, 1000 * (tolerance * state.scale + rounding(state.theta)));
      add_multiple(state.theta, 1, change.data());
      const double gap = measure(state.theta) - state.scale;
      state.scale += share * gap;
      ++state.iterations;
      if (std::max(length(change, sums.score), std::abs(gap) / 4) <=
          tolerance * state.scale + rounding(state.theta))
        return true;
    }
    return false;
  }

  /// Huber's (1981) factor, which turns √diag (XᵀWX)⁻¹ into standard errors.
  double deviation(double scale) const {
    const auto n = static_cast<double>(design_.rows()), p = static_cast<double>(design_.rank());
    if (n <= p) return NAN;
    if (scale == 0) return 0;
    Vec squares = {}, slopes = {}, slope_squares = {};
    for (Index i = 0; i < std::ssize(sizes_); i += simd::lanes) {
      const Vec u = simd::load(sizes_.data() + i) * (1 / scale);
      const LossTerms terms = loss_.at(u);
      squares += (u * terms.weight) * (u * terms.weight);
      slopes += 1 - terms.slope;
      slope_squares += (1 - terms.slope) * (1 - terms.slope);
    }
    const double shortfall = simd::sum(slopes) / n, mean = 1 - shortfall;
    const double variance = (simd::sum(slope_squares) - n * shortfall * shortfall) / (n - 1);
    return scale * std::sqrt(simd::sum(squares) / (n - p)) *
           (1 + p * variance / (n * mean * mean)) / mean;
  }

  double residual_norm() const {
    return std::sqrt(dot(sizes_.data(), sizes_.data(), design_.rows()));
  }

 private:
  static constexpr double normal_quartile = 0.6745;
  static constexpr double least_caution = 1e-3;

  void note_precision(Iterate& state, const Inverse& inverse, double precision) const {
    state.sensitivity = 2 * norm(inverse.root) * std::sqrt(static_cast<double>(design_.rows()));
    state.precision = precision;
  }

  /// About the root mean square of a step's effect on the residuals.
  double length(const Vector& step, const Vector& score) const {
    return std::sqrt(std::abs(inner(score, step)) / static_cast<double>(design_.rows()));
  }

  double own_scale() const {
    return median(std::span(sizes_).first(design_.rows())) / normal_quartile;
  }

  double measure(const Vector& theta) {
    design_.for_each(theta, [&](const Batch& batch) {
      batch.for_each_vector([&](Index i) {
        simd::store(sizes_.data() + batch.first + i,
                    simd::sqrt(simd::load(batch.weight + i)) *
                        simd::abs(simd::load(batch.y + i) - simd::load(batch.eta + i)));
      });
    });
    return own_scale();
  }

  Sums evaluate(const Vector& theta, double scale, bool with_curvature) {
    return design_.accumulate(
        theta, {.curvature = with_curvature, .drift = true}, [&](const Batch batch) {
          const L loss = loss_;
          const double inverse = 1 / scale, caution = caution_;
          double* const sizes = sizes_.data() + batch.first;
          Vec total = {};
          batch.for_each_vector([&](Index i) {
            const Vec w = simd::load(batch.weight + i),
                      root = design_.weighted() ? simd::sqrt(w) : w;
            const Vec r = root * (simd::load(batch.y + i) - simd::load(batch.eta + i)),
                      u = r * inverse;
            const LossTerms terms = loss.at(u);
            total += terms.loss;
            simd::store(sizes + i, simd::abs(r));
            simd::store(batch.score + i, root * r * terms.weight);
            simd::store(batch.drift + i, root * u * (terms.weight - terms.slope));
            simd::store(batch.curvature + i, w * simd::max(terms.slope, caution * terms.weight));
          });
          return simd::sum(total) * scale * scale;
        });
  }

  const Design& design_;
  L loss_;
  double unit_;
  // The least share of its classical weight that a row has in the curvature. At 1 each step is sure
  // to descend, and near 0 it is Newton's.
  double caution_ = 1;
  RowValues sizes_;  // √w · |residual|, at the coefficients of the last pass.
};

}  // namespace leastwise::reweighted
