// From a start to a fit, or to the columns that rule one out.
#include <numeric>

#include "models/reweighted/digits.hpp"
#include "models/reweighted/glm/likelihood.hpp"
#include "models/reweighted/sampling.hpp"
#include "models/selections.hpp"

namespace leastwise {
namespace {

using namespace reweighted;

Climb climb_of(const GlmPass& pass, const GlmOptions& options, const LeastSquaresFit& pilot) {
  if (options.firth && options.family != Family::logistic)
    throw std::invalid_argument("Firth's correction is for logistic regression.");
  const double typical = options.intercept ? pilot.level[0] : pilot.total_rms[0];
  return {pass, options, typical > 0 ? typical : 1};
}

/// The positions in the basis of the columns that take part in a direction, the strongest first.
std::vector<Index> columns_in(const Recession& direction, const Basis& basis, const double* reach) {
  const auto strength = [&](Index i) {
    return std::abs(direction.slopes[basis.kept[i]]) / basis.scale[i] * reach[i];
  };
  std::vector<Index> positions(basis.width());
  std::iota(positions.begin(), positions.end(), 0);
  std::sort(positions.begin(), positions.end(),
            [&](Index a, Index b) { return strength(a) > strength(b); });
  while (!positions.empty() && strength(positions.back()) <= 1e-7 * strength(positions[0]))
    positions.pop_back();
  return positions;
}

/// Complete separation leaves room for any column to join in, so this looks for a few that suffice.
Separated explain(const Climb& climb, const Basis& basis, const Recession& direction) {
  std::vector<Index> positions(basis.width());
  std::iota(positions.begin(), positions.end(), 0);
  const GlmQuery survey{GlmQuery::Kind::start,
                        climb.options.family,
                        narrowed(basis, positions),
                        Vector(basis.rank()),
                        false,
                        true,
                        climb.typical_response,
                        {}};
  const Vector reach = climb.pass(survey).sums.reach;
  positions = columns_in(direction, basis, reach.data() + basis.intercept);

  const auto suffice = [&](std::vector<Index> some) {
    if (some.empty() && !basis.intercept) return false;
    std::sort(some.begin(), some.end());
    const auto found = maximize(climb, narrowed(basis, some)).recession;
    return found && found->complete;
  };
  if (direction.complete) {
    for (std::size_t count = 0; count < positions.size(); count += 1 + count / 2)
      if (suffice({positions.begin(), positions.begin() + count})) positions.resize(count);
    constexpr Index most_to_prune = 8;
    for (Index k = std::ssize(positions) - 1; k >= 0 && std::ssize(positions) <= most_to_prune;
         --k) {
      std::vector<Index> others = positions;
      others.erase(others.begin() + k);
      if (!others.empty() && suffice(others)) positions = others;
    }
  }
  std::sort(positions.begin(), positions.end());
  return {narrowed(basis, positions).kept, direction.complete};
}

double find_null_deviance(Climb climb, const Summit& summit) {
  if (summit.totals.offsets == 0) return null_deviance(climb.options, summit.totals);
  const Basis bias = narrowed(summit.basis, {});
  GlmQuery query{GlmQuery::Kind::likelihood,
                 climb.options.family,
                 bias,
                 Vector(bias.rank()),
                 false,
                 false,
                 0,
                 {}};
  if (bias.intercept) {
    query.theta[0] = summit.theta[0];
    if (climb.options.family == Family::poisson) {
      // One step is exact, since the bias multiplies every mean alike.
      const double events = summit.totals.response;
      query.curvature = true;
      query.theta[0] += std::log(events / climb.pass(query).sums.curvature(0, 0));
    } else {
      climb.options.firth = false;
      const Summit null = maximize(climb, bias, query.theta);
      return null.converged ? null.deviance : null.recession ? 0 : NAN;
    }
  }
  return 2 * climb.pass(query).sums.loss;
}

/// A few steps on the plain likelihood, enough to show that it has a maximum and to come near it.
Summit climb_roughly(Climb climb, Basis basis, Index most_iterations, Vector start = {}) {
  climb.options.firth = false;
  climb.tolerance = 0.9;
  climb.most_iterations = most_iterations;
  return maximize(climb, std::move(basis), std::move(start));
}

/// The score's rounding grows with the working weights, and the inverse information carries it to
/// θ.
double error_at(const Summit& summit, Family family) {
  const double working = family == Family::poisson ? summit.totals.response : summit.totals.weight;
  const double carried = norm(summit.root) * std::sqrt(working);
  return 4 * summit.error_left +
         predictor_rounding(summit.basis, summit.theta) * (1 + carried * carried);
}

GlmFit fit_from(const Climb& climb, Basis basis, Vector start = {}) {
  if (climb.options.firth) {
    // Steps without leverages cost a third as much.
    Summit plain = climb_roughly(climb, basis, 12, std::move(start));
    start = std::move(plain.theta);
    if (plain.converged) basis = std::move(plain.basis);
  }
  const Summit summit = maximize(climb, std::move(basis), std::move(start));
  if (summit.recession) throw explain(climb, summit.basis, *summit.recession);
  if (!summit.converged)
    throw NotConverged(
        "The likelihood's maximum was not reached. Look for extreme values in the predictors, the "
        "weights or the offset.");
  const double deviance = std::max(0.0, summit.deviance);
  Solution solution = solution_of(summit.basis, summit.theta, summit.root);
  solution.rows = static_cast<Index>(summit.totals.rows);
  solution.digits =
      correct_digits(summit.basis, summit.theta, error_at(summit, climb.options.family));
  return {std::move(solution),
          deviance,
          find_null_deviance(climb, summit),
          summit.totals.saturated - deviance / 2,
          summit.totals.weight,
          summit.iterations};
}

GlmPass pass_over(const Dataset& data, const std::optional<Column>& offset) {
  return [&](const GlmQuery& query) { return glm_pass(data, offset, query); };
}

}  // namespace

Separated::Separated(std::vector<Index> columns, bool complete)
    : std::invalid_argument("The rows are separated, so the likelihood has no maximum."),
      columns(std::move(columns)),
      complete(complete) {}

GlmFit glm(ExtendedMoments moments, const GlmPass& pass, const GlmOptions& options) {
  const LeastSquaresFit pilot = pilot_fit(std::move(moments), options.intercept);
  return fit_from(climb_of(pass, options, pilot), basis_of(pilot));
}

GlmFit glm(const Dataset& data, const std::optional<Column>& offset, const GlmOptions& options) {
  const GlmPass pass = pass_over(data, offset);
  if (const Index terms = data.predictors() + 1; merits_rough_fit(data.rows(), terms)) {
    // A sample of full rank shows that no column is aliased, and takes the first steps cheaply.
    const std::vector<Index> rows = stored_sample(data.table, rough_fit_rows(data.rows(), terms));
    const Dataset sample = with_rows(data, rows);
    std::optional<LeastSquaresFit> pilot;
    Summit rough;
    try {
      pilot = pilot_fit(sample, options.intercept);
      const GlmPass sample_pass = pass_over(sample, offset);
      if (pilot->aliased.empty())
        rough = climb_roughly(climb_of(sample_pass, options, *pilot), basis_of(*pilot), 7);
    } catch (const std::invalid_argument&) {
      // The fit to all rows meets the same fault, and reports its first place.
    }
    if (rough.converged) return fit_from(climb_of(pass, options, *pilot), rough.basis, rough.theta);
  }
  const LeastSquaresFit pilot = pilot_fit(data, options.intercept);
  return fit_from(climb_of(pass, options, pilot), basis_of(pilot));
}

}  // namespace leastwise
