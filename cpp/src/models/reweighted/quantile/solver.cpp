#include "models/reweighted/quantile/solver.hpp"

#include "models/reweighted/sampling.hpp"

namespace leastwise::reweighted {

using simd::load;
using simd::store;
using simd::Vec;

constexpr const char* unbounded =
    "The quantile fit did not reach its optimum: the columns are too nearly dependent.";

/// What a pass over all rows finds at a candidate.
struct QuantileSolver::Audit {
  double check_loss = 0;
  double squares = 0;
  /// The rows set aside whose duals do not suit their residuals, by how early the fit met them.
  std::vector<std::pair<double, Index>> objections;

  void add(const Audit& other) {
    check_loss += other.check_loss;
    squares += other.squares;
    objections.insert(objections.end(), other.objections.begin(), other.objections.end());
  }
};

QuantileSolver::QuantileSolver(const Design& design, Vector start)
    : design_(design), start_(std::move(start)), closeness_(padded(design.rows())) {
  const Index n = design.rows(), p = design.rank();
  std::mutex mutex;
  Sums sums = design.accumulate(start_, {.curvature = true}, [&](const Batch& batch) {
    Vec weight = {}, least = simd::broadcast(HUGE_VAL);
    batch.for_each_vector([&](Index i) {
      const Vec w = load(batch.weight + i);
      Vec squares = {};
      for (Index j = 0; j < p; ++j)
        squares += load(batch.z.column(j) + i) * load(batch.z.column(j) + i);
      store(&closeness_[batch.first + i], w * squares);
      store(batch.score + i, Vec{});
      store(batch.curvature + i, w);
      weight += w;
      least = w > 0 ? simd::min(least, w) : least;
    });
    const std::lock_guard lock(mutex);
    least_weight_ = std::min(least_weight_, -simd::largest(-least));
    return simd::sum(weight);
  });
  gram_ = sums.curvature.dense();
  weight_ = sums.loss;
  if (is_small()) return;

  double ordinary = 0;
  for (Index j = 0; j < p; ++j) ordinary += 1.5 * gram_(j, j) / static_cast<double>(n);
  for (double& value : closeness_) value = ordinary / std::max(value, ordinary);

  // Outliers can carry least squares any distance away, but not the median fit of a few rows.
  std::vector<Index> stored;
  Vertex vertex(start_);
  simplex(design.subset(spread_sample(n, 3 * p + 60), stored), 0.5, Vector(p), score_error(),
          vertex);
  start_ = std::move(vertex.theta);
}

double QuantileSolver::score_error() const {
  return 1e-14 * weight_ / std::sqrt(static_cast<double>(design_.rows()));
}

/// A pull too slight to move the fit, except along an edge on which the loss is flat.
Vector QuantileSolver::tilt(double quantile) const {
  Vector pull(design_.rank());
  for (Index j = 0; j < design_.rank(); ++j)
    pull[j] = -1e-8 * least_weight_ * quantile * (1 - quantile) * std::sqrt(gram_(j, j) / weight_) *
              (j == 0 ? 1 : (1 + unit_hash(j)) / static_cast<double>(16 * design_.rank()));
  return pull;
}

QuantileSolver::Audit QuantileSolver::audit(const Vector& theta, double q, bool is_ray) const {
  const double size = norm(theta);
  return design_.reduce<Audit>(theta, [&](const Batch& batch, Audit& found) {
    Vec loss = {}, squares = {};
    batch.for_each_vector([&](Index i) {
      const Vec w = load(batch.weight + i),
                r = (is_ray ? Vec{} : load(batch.y + i)) - load(batch.eta + i);
      const Vec slope = r > 0 ? simd::broadcast(q) : simd::broadcast(q - 1);
      loss += w * slope * r;
      squares += w * r * r;
      if (smoothed_.dual.empty()) return;
      const Vec gap = (slope - load(&smoothed_.dual[batch.first + i])) * r;
      if (!simd::sum(gap > 0 ? simd::broadcast(1) : Vec{})) return;
      for (Index k = 0; k < std::min<Index>(simd::lanes, batch.z.rows - i); ++k) {
        if (!(gap[k] > 0) || std::abs(r[k]) <= residual_rounding(batch.y[i + k], 1, size)) continue;
        double length = 0;
        for (Index j = 0; j < batch.z.width; ++j)
          length += batch.z.column(j)[i + k] * batch.z.column(j)[i + k];
        if (std::abs(r[k]) <= residual_rounding(batch.y[i + k], std::sqrt(length), size)) continue;
        const Index row = batch.first + i + k;
        found.objections.emplace_back(smoothed_.distance[row] / closeness_[row] / std::abs(r[k]),
                                      row);
      }
    });
    found.check_loss += simd::sum(loss);
    found.squares += simd::sum(squares);
  });
}

QuantileSolution QuantileSolver::solve(double quantile, const QuantileSolution* neighbour) {
  const Vector& start = neighbour ? neighbour->vertex.theta : start_;
  if (!is_small())
    return solve_by_reduction(quantile, start,
                              neighbour ? std::abs(quantile - neighbour->quantile) : 1);
  Vertex vertex = neighbour ? neighbour->vertex : Vertex(start);
  if (simplex(design_, quantile, tilt(quantile), score_error(), vertex))
    throw NotConverged(unbounded);
  const Audit found = audit(vertex.theta, quantile, false);
  return {quantile, std::move(vertex), found.check_loss, found.squares};
}

// Each row set aside adds w · dual · r to the loss, which is never more than its true loss. So a
// minimum at which the two agree in every such row is the true minimum.
QuantileSolution QuantileSolver::solve_by_reduction(double quantile, const Vector& start,
                                                    double error) {
  smooth({design_, closeness_, gram_, weight_, quantile}, start, error, smoothed_);
  Vector pull = moved(smoothed_.score, 1, tilt(quantile));
  Vertex vertex(smoothed_.theta);
  std::vector<Index> working, stored, joining = smoothed_.near;
  while (true) {
    const Sums joined =
        design_.subset(joining, stored).accumulate(vertex.theta, {}, [&](const Batch& batch) {
          fill_column({batch.score, 0, batch.z.rows, 1}, 0);
          for (Index i = 0; i < batch.z.rows; ++i)
            batch.score[i] =
                batch.weight[i] * std::exchange(smoothed_.dual[joining[batch.first + i]], NAN);
          return 0.0;
        });
    add_multiple(pull, -1, joined.score.data());
    working.insert(working.end(), joining.begin(), joining.end());

    const auto ray =
        simplex(design_.subset(working, stored), quantile, pull, score_error(), vertex);
    Audit found = audit(ray ? *ray : vertex.theta, quantile, ray.has_value());
    auto& objections = found.objections;
    if (objections.empty()) {
      if (ray) throw NotConverged(unbounded);
      return {quantile, std::move(vertex), found.check_loss, found.squares};
    }
    const std::size_t count = std::min(objections.size(), working.size() + 16);
    std::nth_element(objections.begin(), objections.begin() + count - 1, objections.end());
    joining.resize(count);
    for (std::size_t k = 0; k < count; ++k) joining[k] = objections[k].second;
    std::sort(joining.begin(), joining.end());
  }
}

}  // namespace leastwise::reweighted
