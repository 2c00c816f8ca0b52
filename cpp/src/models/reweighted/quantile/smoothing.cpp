#include "models/reweighted/quantile/smoothing.hpp"

#include <atomic>

#include "models/reweighted/newton.hpp"
#include "models/reweighted/sampling.hpp"

namespace leastwise::reweighted {
namespace {

using simd::load;
using simd::store;
using simd::Vec;

RowValues gathered(const RowValues& values, const std::vector<Index>& positions) {
  RowValues result(padded(std::ssize(positions)), 1);
  for (std::size_t i = 0; i < positions.size(); ++i) result[i] = values[positions[i]];
  return result;
}

/// Newton's method on some rows, beside the fixed pull of the others.
class Stage {
 public:
  Stage(const SmoothingProblem& problem, const Design& design, const RowValues& closeness,
        Smoothed& state)
      : problem_(problem),
        design_(design),
        closeness_(closeness),
        state_(state),
        pull_(design.rank()) {}

  /// Makes the pull whatever the rows here leave of the state's score.
  void set_others_aside() {
    const Sums own = design_.accumulate(state_.theta, {}, [&](const Batch& batch) {
      batch.for_each_vector([&](Index i) {
        store(batch.score + i, load(batch.weight + i) * load(&state_.dual[batch.first + i]));
      });
      return 0.0;
    });
    pull_ = moved(state_.score, -1, own.score);
  }

  /// Moves the bias to the residuals' quantile. Returns the half-width of a band that would then
  /// hold about `count` rows, other than those fitted exactly.
  double center_band(Vector& theta, Index count) const {
    Vector values(design_.rows());
    design_.for_each(theta, [&](const Batch& batch) {
      for (Index i = 0; i < batch.z.rows; ++i) values[batch.first + i] = batch.y[i] - batch.eta[i];
    });
    double shift = 0;
    if (design_.has_bias()) {
      Vector copy = values;
      theta[0] += shift =
          select(copy, static_cast<Index>(problem_.quantile * static_cast<double>(copy.size())));
    }
    for (Index i = 0; i < design_.rows(); ++i)
      values[i] = std::abs(values[i] - shift) * closeness_[i];
    const double rounding = 1e-11 * (norm(theta) + 1);
    std::erase_if(values, [&](double distance) { return distance <= rounding; });
    return values.empty() ? 100 * rounding : rough_order_statistic(values, count);
  }

  /// Likewise from the last pass. Tied rows stay inside any band, so it narrows only so fast.
  /// The fit is piecewise linear in the width, and θ follows it so that ties do not fall out.
  double narrow(Vector& theta, double width, Index count) const {
    const double narrower = std::max(width / 12, rough_order_statistic(distances(), count));
    add_multiple(theta, std::max(0.0, 1 - narrower / width), to_no_width_.data());
    return narrower;
  }

  std::span<const double> distances() const {
    return std::span(state_.distance).first(design_.rows());
  }

  /// Returns the next guess of θ, and leaves the state at the last θ that was tried. It gives up at
  /// the first good step after `patience` bad ones.
  Vector settle(Vector start, double width, Index band, int patience) {
    Newton newton(std::move(start), Newton::Curvature::exact);
    const Vector origin = newton.theta();
    const Index p = design_.rank();
    double caution = 0;
    settled = false;
    for (int iteration = 0; iteration < 40 && !settled; ++iteration) {
      state_.theta = newton.trial();
      Sums sums = evaluate(width, caution);
      sums.loss -= inner(pull_, moved(state_.theta, -1, origin));
      add_multiple(sums.score, 1, pull_.data());
      state_.score = sums.score;

      // A trace of every row's curvature keeps steps finite where the band has too few rows.
      const double typical =
          static_cast<double>(band) / static_cast<double>(problem_.design.rows()) / (2 * width);
      Matrix<double>& curvature = (sums.curvature = {sums.curvature.dense()}).others;
      for (Index j = 0; j < p; ++j)
        for (Index i = j; i < p; ++i) curvature(i, j) += 1e-3 * typical * problem_.gram(i, j);
      if (!newton.advance(sums)) {
        --patience;
        if (caution < 0.1) newton.restart(newton.theta());
        caution = caution < 0.1 ? 0.3 : 1;
        continue;
      }
      to_no_width_ = newton.solve(moved(sums.drift, -1, sums.score));
      caution /= 2;
      const double crowding =
          std::max(1.0, static_cast<double>(inside) / static_cast<double>(band));
      settled = inner(newton.score(), newton.step()) <=
                0.01 * width * width * typical * problem_.weight / crowding;
      if (patience <= 0) break;
    }
    return newton.trial();
  }

  Index inside = 0;  ///< The rows in the band, in the last pass.
  bool settled = false;

 private:
  /// With `caution`, rows outside the band have that share of their classical weight as curvature.
  Sums evaluate(double width, double caution) {
    std::atomic<Index> count = 0;
    Sums sums = design_.by_non_zeros().accumulate(
        state_.theta, {.curvature = true, .drift = true}, [&](const Batch batch) {
          const double q = problem_.quantile, inverse = 1 / width;
          const Vec one = simd::broadcast(1);
          const double* const closeness = &closeness_[batch.first];
          double *const dual = &state_.dual[batch.first], *const distance =
                                                              &state_.distance[batch.first];
          Vec loss = {}, found = {};
          batch.for_each_vector([&](Index i) {
            const Vec w = load(batch.weight + i), r = load(batch.y + i) - load(batch.eta + i);
            const Vec steepness = load(closeness + i) * inverse, u = r * steepness;
            const auto within = simd::abs(u) < 1;
            const Vec slope = within ? q - 0.5 + u / 2 : u > 0 ? q * one : (q - 1) * one;
            loss += w * (slope * r + (within ? (1 - u * u) / (4 * steepness) : Vec{}));
            found += within && w > 0 ? one : Vec{};
            store(dual + i, slope);
            store(distance + i, simd::abs(r) * load(closeness + i));
            store(batch.score + i, w * slope);
            store(batch.drift + i, within ? w * u / 2 : Vec{});
            store(batch.curvature + i, within        ? w * steepness / 2
                                       : caution > 0 ? w * caution * slope / r
                                                     : Vec{});
          });
          count += static_cast<Index>(simd::sum(found));
          return simd::sum(loss);
        });
    inside = count;
    return sums;
  }

  const SmoothingProblem& problem_;
  const Design& design_;
  const RowValues& closeness_;
  Smoothed& state_;
  Vector pull_;
  Vector to_no_width_;  // The step from the last guess that would fit the band's rows best.
};

struct Band {
  Index rows;
  double width;
};

/// Enough rows for a band and for the error in a fit that was smoothed over it.
Index rows_to_keep(Index band, Index rank) {
  return band + band / 4 + static_cast<Index>(3 * std::sqrt(band * rank)) + 2 * rank;
}

/// The rows of a stage that lie nearest the fit, which include all those in its band.
std::vector<Index> nearest(const Stage& stage, Band band, Index rank) {
  const std::span<const double> distances = stage.distances();
  const Index wanted = rows_to_keep(std::max(band.rows, stage.inside), rank);
  const double limit = std::max(band.width, rough_order_statistic(distances, wanted));
  Index count = 0;
  for (const double distance : distances) count += distance <= limit;
  std::vector<Index> positions(count + 1);
  for (Index i = 0, k = 0; i < std::ssize(distances); ++i) {
    positions[k] = i;
    k += distances[i] <= limit;
  }
  positions.pop_back();
  return positions;
}

/// Moves θ to a rough fit of a sample, and returns a band that suits the error left.
Band first_band(const SmoothingProblem& problem, Vector& theta, double error) {
  const Index n = problem.design.rows(), p = problem.design.rank();
  const double q = problem.quantile, tail = std::min(q, 1 - q);
  const Index count = std::min(n, std::max(12 * least_band(p), rough_fit_rows(n, p)));
  const std::vector<Index> positions = spread_sample(n, count);
  std::vector<Index> stored;
  const Design sample = problem.design.subset(positions, stored);
  const RowValues closeness = gathered(problem.closeness, positions);
  const auto m = static_cast<double>(sample.rows());
  Smoothed state{theta, {}, RowValues(closeness.size()), RowValues(closeness.size()), {}};
  Stage stage(problem, sample, closeness, state);

  const double sample_error = std::sqrt(q * (1 - q) * static_cast<double>(p) / m);
  const double fraction = std::min(0.5, 3 * std::min(error, sample_error));
  const Index last = std::max(least_band(p), static_cast<Index>(fraction * m));
  if (error < sample_error) return {last * n / sample.rows(), stage.center_band(theta, last)};
  Index band = std::max(last, static_cast<Index>(tail * m));
  double width = stage.center_band(theta, band);
  // The start's own error widens the first band, which then fills with rows as the fit improves.
  for (int round = 0; round < 12; ++round) {
    const Index before = stage.inside;
    theta = stage.settle(std::move(theta), width, band, 40);
    if (stage.inside < 3 * band / 2 || (round > 3 && before - stage.inside < least_band(p))) break;
    width = stage.narrow(theta, width, band);
  }
  return {last * n / sample.rows(), stage.narrow(theta, width, last)};
}

}  // namespace

void smooth(const SmoothingProblem& problem, Vector theta, double error, Smoothed& result) {
  const Index p = problem.design.rank();
  Band band = first_band(problem, theta, error);
  result.dual.resize(problem.closeness.size());
  result.distance.resize(problem.closeness.size());
  std::vector<Index>& near = result.near;

  Index inside = 2 * problem.design.rows();
  // Returns whether a narrower band is worth another stage.
  const auto run = [&](Stage& stage, std::vector<Index>& kept) {
    // Steps keep failing where a rare term lies between ties, which the simplex method crosses
    // fast.
    theta = stage.settle(std::move(theta), band.width, band.rows, 4);
    kept = nearest(stage, band, p);
    const bool only_ties = std::exchange(inside, stage.inside) - stage.inside < least_band(p);
    if (!stage.settled || only_ties || stage.inside < 2 * least_band(p)) return false;
    band.rows = std::max(band.rows / 8, least_band(p));
    band.width = stage.narrow(theta, band.width, band.rows);
    return true;
  };
  Stage all(problem, problem.design, problem.closeness, result);
  for (bool more = run(all, near); more;) {
    std::vector<Index> stored, kept;
    const Design part = problem.design.subset(near, stored);
    const RowValues closeness = gathered(problem.closeness, near);
    Smoothed state{
        result.theta, result.score, gathered(result.dual, near), RowValues(closeness.size()), {}};
    Stage stage(problem, part, closeness, state);
    stage.set_others_aside();
    more = run(stage, kept);
    result.theta = state.theta;
    result.score = state.score;
    for (std::size_t i = 0; i < near.size(); ++i) {
      result.dual[near[i]] = state.dual[i];
      result.distance[near[i]] = state.distance[i];
    }
    for (Index& position : kept) position = near[position];
    near = std::move(kept);
  }

  // A crowd in the last band is tied. Some of it can pin the fit, while the rest keep their duals.
  const double share =
      2.0 * static_cast<double>(rows_to_keep(band.rows, p)) / static_cast<double>(near.size());
  std::erase_if(near, [&](Index i) { return unit_hash(i) * problem.closeness[i] > share; });
}

}  // namespace leastwise::reweighted
