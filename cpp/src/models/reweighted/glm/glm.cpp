// From a start to a fit, or to the columns that rule one out.
#include "models/reweighted/digits.hpp"
#include "models/reweighted/glm/firth.hpp"
#include "models/reweighted/glm/shape.hpp"
#include "models/reweighted/sampling.hpp"
#include "models/selections.hpp"

namespace leastwise {
namespace {

using namespace reweighted;
using Kind = GlmQuery::Kind;

Likelihood likelihood_of(GlmPass pass, GlmOptions options, const LeastSquaresFit& pilot) {
  if (options.firth && (options.family.name != "binomial" || options.family.link != "logit"))
    throw std::invalid_argument("Firth's correction is for logistic regression.");
  if (options.estimate_theta) options.family.parameter = HUGE_VAL;
  const double spread = pilot.total_rms[0];
  Likelihood likelihood(std::move(pass), options.family, options.intercept,
                        options.intercept ? pilot.level[0] : spread, spread);
  likelihood.firth = options.firth;
  return likelihood;
}

double find_null_deviance(Likelihood likelihood, const Optimum& optimum) {
  if (optimum.totals.offsets == 0 && likelihood.family.name != "multinomial")
    return likelihood.flat_deviance(optimum.totals);
  const Basis bias = narrowed(optimum.basis, {});
  Vector start;
  for (Index k = 0; k < likelihood.traits.predictors && bias.intercept; ++k)
    start.push_back(optimum.theta[k * optimum.basis.rank()]);
  likelihood.firth = false;
  // The deviance's error is the cube of the last step.
  likelihood.tolerance = 1e-5;
  const Optimum null = maximize(likelihood, bias, std::move(start));
  return null.converged ? std::max(0.0, null.deviance) : null.recession ? 0 : NAN;
}

/// The score's rounding grows with the working weights, and the inverse information carries it to
/// θ.
double find_digits(const Likelihood& likelihood, const Optimum& optimum) {
  const Index rank = optimum.basis.rank();
  const double carried = std::sqrt(optimum.information.trace()) *
                         std::sqrt(likelihood.typical_curvature() * optimum.totals.weight);
  // This bounds the whole error's norm, and an eliminated factor's levels share that between them.
  const auto levels =
      static_cast<double>(optimum.information.rank - optimum.information.root.columns());
  const double amplification = carried * carried / std::sqrt(std::max(1.0, levels));
  double digits = 15;
  for (Index k = 0; k < likelihood.traits.predictors; ++k) {
    Vector theta(optimum.theta.begin() + k * rank, optimum.theta.begin() + (k + 1) * rank);
    for (double& value : theta) value /= likelihood.unit;
    const double error = 4 * optimum.error_left / likelihood.unit +
                         predictor_rounding(optimum.basis, theta) * (1 + amplification);
    digits = std::min(digits, correct_digits(optimum.basis, theta, error));
  }
  return digits;
}

GlmFit fit_from(Likelihood likelihood, bool estimate_theta, Basis basis, Vector start = {}) {
  Optimum optimum{std::move(basis)};
  optimum.theta = std::move(start);
  GlmFit fit;
  const auto refit = [&] {
    optimum = (likelihood.firth ? maximize_firth : maximize)(likelihood, std::move(optimum.basis),
                                                             std::move(optimum.theta));
    require_maximum(likelihood, optimum);
    fit.iterations += optimum.iterations;
  };
  if (estimate_theta)
    fit.theta_error = estimate_shape([&](double theta) {
                        likelihood = likelihood.with_family({likelihood.family.name, "log", theta});
                        refit();
                        const GlmQuery query =
                            likelihood.query(Kind::shape, optimum.basis, optimum.theta);
                        return likelihood.pass(query).shape;
                      }).error;
  else
    refit();
  if (!likelihood.traits.canonical || likelihood.traits.has_units) {
    GlmQuery query = likelihood.query(Kind::likelihood, optimum.basis, optimum.theta);
    query.information = Information::expected;
    const SeveralSums sums = likelihood.pass(query).sums;
    optimum.deviance = 2 * sums.totals[0];
    optimum.pearson = sums.totals[1];
    optimum.information = Inverse(sums.curvatures[0]);
  }
  const GlmTotals& totals = optimum.totals;
  const Index predictors = likelihood.traits.predictors;
  fit.solution = predictors > 1 ? joint_solution(optimum.basis, predictors, optimum.theta,
                                                 optimum.information.root)
                                : solution_of(optimum.basis, optimum.theta, optimum.information);
  fit.solution.rows = static_cast<Index>(totals.rows);
  fit.solution.root_weight = std::sqrt(totals.weight);
  fit.solution.digits = find_digits(likelihood, optimum);
  fit.family = likelihood.family;
  fit.deviance = std::max(0.0, optimum.deviance);
  fit.null_deviance = find_null_deviance(likelihood, optimum);
  fit.log_likelihood =
      likelihood.model->log_likelihood(fit.deviance, totals.constant, totals.weight, totals.copies);
  fit.pearson = optimum.pearson;
  fit.weight = totals.weight;
  return fit;
}

/// Fits the columns that a least-squares fit to the same rows has kept.
GlmFit fit_after(const LeastSquaresFit& pilot, const GlmPass& pass, const GlmOptions& options) {
  GlmFit fit =
      fit_from(likelihood_of(pass, options, pilot), options.estimate_theta, basis_of(pilot));
  fit.solution.null_space = pilot.null_space;
  return fit;
}

GlmPass pass_over(const GlmRows& rows) {
  return [&](const GlmQuery& query) { return glm_pass(rows, query); };
}

}  // namespace

Separated::Separated(Separation separation)
    : std::invalid_argument("The rows are separated, so the likelihood has no maximum."),
      Separation(std::move(separation)) {}

GlmFit glm(ExtendedMoments moments, const GlmPass& pass, const GlmOptions& options) {
  const LeastSquaresFit pilot =
      pilot_fit(with_last_response(std::move(moments)), options.intercept);
  return fit_after(pilot, pass, options);
}

GlmFit glm(const GlmRows& rows, const GlmOptions& options) {
  const Dataset& data = rows.data;
  if (const Index terms = data.predictors() + 1; merits_rough_fit(data.rows(), terms)) {
    // A sample of full rank shows that no column is aliased, and takes the first steps cheaply.
    const std::vector<Index> some = stored_sample(data.table, rough_fit_rows(data.rows(), terms));
    const GlmRows sample{with_rows(data, some), rows.offset};
    std::optional<LeastSquaresFit> pilot;
    Optimum rough;
    try {
      pilot = pilot_fit(sample.data, options.intercept);
      if (pilot->aliased.empty())
        rough = maximize(likelihood_of(pass_over(sample), options, *pilot).roughly(7),
                         basis_of(*pilot));
    } catch (const std::invalid_argument&) {
      // The fit to all rows meets the same fault, and reports its first place.
    }
    if (rough.converged)
      return fit_from(likelihood_of(pass_over(rows), options, *pilot), options.estimate_theta,
                      rough.basis, rough.theta);
  }
  return fit_after(pilot_fit(data, options.intercept), pass_over(rows), options);
}

}  // namespace leastwise
