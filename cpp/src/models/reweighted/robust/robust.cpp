// Robust fits: the start that each loss needs, and the result in the data's units.
#include "leastwise/robust.hpp"

#include "models/reweighted/digits.hpp"
#include "models/reweighted/quantile/solver.hpp"
#include "models/reweighted/robust/m_estimator.hpp"
#include "models/reweighted/sampling.hpp"
#include "models/reweighted/start.hpp"

namespace leastwise {
namespace {

using namespace reweighted;
using simd::load;
using simd::store;
using simd::Vec;

Iterate huber_start(const Design& design, Iterate start, double tuning, double unit) {
  if (!merits_rough_fit(design.rows(), design.rank())) return start;
  const Index count = rough_fit_rows(design.rows(), design.rank());
  std::vector<Index> stored;
  const Design sample = design.subset(spread_sample(design.rows(), count), stored);
  const Iterate rough = MEstimator(sample, Huber{tuning}, unit).solve(start, 3e-3, 60);
  return rough.converged && rough.scale > 0 ? rough : start;
}

}  // namespace

RobustFit robust(const Dataset& data, const RobustOptions& options) {
  if (!(options.tuning > 0 && options.tuning < HUGE_VAL))
    throw std::invalid_argument("The tuning constant must be positive and finite.");
  const Start origin(data, options.intercept);
  const LeastSquaresFit& pilot = origin.pilot;
  const Basis& basis = origin.basis;
  const ResponseUnits units = origin.units;
  const Design design(data, basis, units);
  const double unit = pilot.root_weight / std::sqrt(static_cast<double>(data.rows()));
  constexpr double tolerance = 1e-11;
  constexpr Index most_iterations = 1000;

  Iterate start{origin.theta};
  if (options.loss == Loss::huber) {
    start = huber_start(design, start, options.tuning, unit);
  } else if (2 * basis.rank() < data.rows()) {
    const Design rooted = design.with_root_weights();
    start.theta = QuantileSolver(rooted, start.theta).solve(0.5).vertex.theta;
  } else {
    // The median fit would pass through half of so few rows, and leave a scale of zero.
    start = MEstimator(design, Huber{RobustOptions{}.tuning}, unit)
                .solve(start, tolerance, most_iterations);
  }

  return visit_loss(options.loss, options.tuning, [&](auto loss) {
    MEstimator estimator(design, loss, unit);
    Iterate solution = estimator.solve(start, tolerance, most_iterations);
    // The search for the scale fails where the coefficients jump between local minima.
    for (double share = 1; !solution.converged && share > 0.01; share /= 8) {
      solution = start;
      solution.converged = estimator.reweight(solution, tolerance / 10, 5 * most_iterations, share);
    }
    if (!solution.converged)
      throw NotConverged(
          "The robust fit and its scale did not settle. Try a larger tuning constant or Huber's "
          "loss.");
    RobustFit fit{solution_of(basis, solution.theta, {}, units),
                  estimator.deviation(solution.scale) / units.scale, solution.scale / units.scale,
                  2 * options.tuning * estimator.resolution(solution.theta) / units.scale,
                  solution.iterations + 1};
    const double error = solution.precision + unit * predictor_rounding(basis, solution.theta);
    fit.solution.digits =
        correct_digits(basis, solution.theta, solution.sensitivity * error, units);
    fit.solution.rows = data.rows();
    fit.solution.residual_rms = {estimator.residual_norm() / pilot.root_weight / units.scale};
    fit.solution.root = pilot.root;
    fit.solution.center_root = pilot.center_root;
    fit.solution.unit_errors = pilot.unit_errors;
    fit.solution.null_space = pilot.null_space;
    return fit;
  });
}

void robust_weights(Loss loss, double tuning, const double* residuals, double* out, Index count) {
  visit_loss(loss, tuning, [&](auto function) {
    const auto weights = [&](Vec u) { return u == u ? function.at(u).weight : u; };
    Index i = 0;
    for (; i + simd::lanes <= count; i += simd::lanes) store(out + i, weights(load(residuals + i)));
    for (; i < count; ++i) out[i] = weights(simd::broadcast(residuals[i]))[0];
  });
}

}  // namespace leastwise
