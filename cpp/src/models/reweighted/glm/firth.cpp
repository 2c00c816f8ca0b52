// The penalised likelihood is not concave. A row whose predictor has a standard error s adds
// ½ log(1 + w p (1 − p) s²) to it, a bump around p = ½ that can outweigh the likelihood once s is
// large. We call such a row a lever: there may be one peak with it on its bump, and one without.
#include "models/reweighted/glm/firth.hpp"

#include "kernels/row_products.hpp"
#include "models/reweighted/glm/links/logit.hpp"

namespace leastwise::reweighted {
namespace {

using simd::load;
using simd::store;

enum LeverField : Index { promise, predictor, response, whitened };
constexpr Index most_levers = 12;

/// Runs `visit(i, variances, rows)` for each vector of the batch, where `rows` is z · root.
template <class Visit>
void for_each_variance(const Batch& batch, const Matrix<double>& root, const Visit& visit) {
  const Panel panel(batch.z.rows, root.columns());
  const PanelView rows = panel.view(batch.z.rows);
  multiply(batch.z, root.data(), root.rows(), rows, Shape::upper_triangular);
  batch.for_each_vector([&](Index i) {
    Vec squares = {};
    for (Index k = 0; k < rows.width; ++k)
      squares += load(rows.column(k) + i) * load(rows.column(k) + i);
    visit(i, squares, rows);
  });
}

double objective(const Optimum& peak) {
  return peak.converged ? peak.information.log_determinant - peak.deviance : -HUGE_VAL;
}

/// For each lever, the nearest θ that puts it on its bump, or well off it if it is there already.
std::vector<Vector> starts_around(const Likelihood& likelihood, const Optimum& peak) {
  GlmQuery query = likelihood.query(GlmQuery::Kind::levers, peak.basis, peak.theta);
  const Matrix<double>& root = query.root = peak.information.root;
  const Matrix<double> levers = likelihood.pass(query).levers;
  std::vector<Vector> starts;
  for (Index k = 0; k < levers.columns(); ++k) {
    const double* row = &levers(whitened, k);
    const double variance = dot(row, row, root.columns()), eta = levers(predictor, k);
    const double side = levers(response, k) > 0.5 ? 1 : -1;
    const double target = std::abs(eta) < 3 ? side * 8 : std::copysign(1.0, eta);
    Vector& start = starts.emplace_back(peak.theta);
    for (Index j = 0; j < root.columns(); ++j)
      add_multiple(start, row[j] * (target - eta) / variance, root.column(j));
  }
  if (!starts.empty())
    for (const double factor : {-1.0, 1.0, 4.0})
      starts.push_back(moved(peak.theta, factor, peak.theta));
  return starts;
}

}  // namespace

void adjust_for_firth(const Batch& batch, const Matrix<double>& root) {
  for_each_variance(batch, root, [&](Index i, Vec variance, const PanelView&) {
    // A row of leverage h counts as h/2 more of each class.
    const Outcome event = Logit::at(load(batch.eta + i) + load(batch.offset + i)).success;
    const Vec w = load(batch.weight + i), leverage = w * event.bend * variance;
    store(batch.score + i, load(batch.score + i) + leverage * (0.5 - event.chance));
    store(batch.curvature + i, (w + leverage) * event.bend);
  });
}

Matrix<double> levers_of(const Batch& batch, const Matrix<double>& root) {
  Matrix<double> levers;
  for_each_variance(batch, root, [&](Index first, Vec variances, const PanelView& rows) {
    for (Index i = first; i < first + simd::lanes; ++i) {
      const double variance = variances[i - first], eta = batch.eta[i] + batch.offset[i];
      if (!(variance > 2)) continue;
      // The bump's height, less the likelihood that is lost on the way to it.
      const double gain = std::log1p(batch.weight[i] * variance / 4) - eta * eta / variance;
      if (gain < -12) continue;
      Matrix<double> lever(whitened + rows.width, 1);
      lever(promise, 0) = gain;
      lever(predictor, 0) = eta;
      lever(response, 0) = batch.y[i];
      for (Index k = 0; k < rows.width; ++k) lever(whitened + k, 0) = rows.column(k)[i];
      merge_levers(levers, lever);
    }
  });
  return levers;
}

void merge_levers(Matrix<double>& levers, const Matrix<double>& others) {
  if (others.columns() == 0) return;
  std::vector<const double*> all;
  for (const Matrix<double>* some : {&std::as_const(levers), &others})
    for (Index k = 0; k < some->columns(); ++k) all.push_back(some->column(k));
  std::ranges::stable_sort(all, [](auto a, auto b) { return a[promise] > b[promise]; });
  Matrix<double> kept(others.rows(), std::min<Index>(most_levers, std::ssize(all)));
  for (Index k = 0; k < kept.columns(); ++k) std::copy_n(all[k], kept.rows(), kept.column(k));
  levers = std::move(kept);
}

Optimum maximize_firth(const Likelihood& likelihood, Basis basis, Vector start) {
  // Steps without leverages cost a third as much.
  Optimum plain = maximize(likelihood.roughly(12), basis, std::move(start));
  if (plain.converged) basis = std::move(plain.basis);
  Optimum best = maximize(likelihood, basis, plain.converged ? plain.theta : Vector{});
  if (!best.converged) best = maximize(likelihood, basis, Vector(basis.rank()));

  Likelihood scouting = likelihood;
  scouting.tolerance = 1e-3;
  scouting.most_iterations = 60;
  scouting.trusts_start = true;
  for (bool improved = best.converged; std::exchange(improved, false);) {
    basis = best.basis;
    for (Vector& other : starts_around(likelihood, best)) {
      Optimum peak = maximize(scouting, basis, std::move(other));
      if (!(objective(peak) > objective(best) + 1e-2)) continue;
      Likelihood exact = likelihood;
      exact.trusts_start = true;
      peak = maximize(exact, peak.basis, peak.theta);
      if (objective(peak) > objective(best) + 1e-6) best = std::move(peak), improved = true;
    }
  }
  return best;
}

}  // namespace leastwise::reweighted
