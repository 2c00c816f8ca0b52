#include "models/reweighted/glm/maximize.hpp"

#include <numeric>

#include "models/reweighted/basis.hpp"

namespace leastwise::reweighted {
namespace {

using Kind = GlmQuery::Kind;

/// A norm whose squares cannot overflow. NaN gives NaN.
double total_size(const Vector& values) {
  double size = 0;
  for (const double value : values) size += std::abs(value);
  return size;
}

class Maximizer {
 public:
  Maximizer(const Likelihood& likelihood, Basis basis)
      : likelihood_(likelihood),
        exact_(likelihood.traits.convex && !likelihood.firth),
        optimum_{std::move(basis)} {}

  Optimum run(Vector start) && {
    leverages_matter_ = start.empty() || likelihood_.trusts_start;
    // From far above a count, Newton's method comes down only one unit at a step.
    const auto is_fair = [&](const Vector& theta) {
      begin(theta);
      const double flat = likelihood_.flat_deviance(optimum_.totals);
      return likelihood_.trusts_start ||
             (std::isfinite(optimum_.deviance) && !(optimum_.deviance > 4 * flat));
    };
    if ((start.empty() || !is_fair(start)) && !is_fair(start = guess())) {
      Vector level = likelihood_.flat_theta(optimum_.basis), best = start;
      double least = optimum_.deviance;
      // The guess's bias allows for the offsets, and the reference does not.
      for (const double bias : {start.empty() ? 0 : start[0], likelihood_.reference}) {
        if (optimum_.basis.intercept) level[0] = bias;
        begin(level);
        if (optimum_.deviance < least) least = optimum_.deviance, best = level;
      }
      if (best != level) begin(best);
    }
    if (std::isfinite(optimum_.deviance)) iterate();
    return std::move(optimum_);
  }

 private:
  static constexpr double most_amplification = 1e6;

  GlmQuery query(Kind kind, Vector theta) const {
    return likelihood_.query(kind, optimum_.basis, std::move(theta));
  }

  Sums ask(GlmQuery query) {
    query.survey = !std::exchange(surveyed_, true);
    GlmSums answer = likelihood_.pass(query);
    SeveralSums& sums = answer.sums;
    if (query.survey) {
      reach_ = sums.reach;
      optimum_.totals = answer.totals;
    }
    pearson_ = sums.totals[1];
    return {sums.totals[0],
            std::move(sums.scores),
            query.curved ? joint_curvature(sums.curvatures, likelihood_.traits.predictors) : Gram{},
            {},
            {}};
  }

  Vector guess() {
    const Sums sums =
        ask(query(Kind::start, Vector(likelihood_.traits.predictors * optimum_.basis.rank())));
    return Inverse(sums.curvature).times(sums.score);
  }

  /// A bound on the change that these coefficients make to any row's linear predictor.
  double effect(const Vector& theta) const {
    double bound = 0;
    for (std::size_t j = 0; j < theta.size(); ++j)
      bound += reach_[j % reach_.size()] * std::abs(theta[j]);
    return bound / likelihood_.unit;
  }

  void begin(Vector start) {
    newton_.emplace(std::move(start),
                    exact_ ? Newton::Curvature::exact : Newton::Curvature::approximate);
    try_step(true);
    if (!std::isfinite(optimum_.deviance + total_size(newton_->score())))
      optimum_.deviance = HUGE_VAL;
  }

  bool try_step(bool with_curvature) {
    GlmQuery asked = query(Kind::likelihood, newton_->trial());
    asked.curved = with_curvature;
    if (likelihood_.traits.canonical && with_curvature) asked.information = Information::expected;
    Sums sums = ask(asked);
    const double deviance = 2 * sums.loss, size = effect(newton_->step());
    Inverse information;
    if (likelihood_.firth) {
      information = Inverse(sums.curvature.dense());
      asked.kind = Kind::firth;
      asked.root = information.root;
      asked.curved = leverages_matter_;
      if (!information.singular()) {
        Sums adjusted = ask(asked);
        sums.score = std::move(adjusted.score);
        if (leverages_matter_) sums.curvature = std::move(adjusted.curvature);
      }
      sums.loss = information.singular() ? HUGE_VAL : (deviance - information.log_determinant) / 2;
    }
    // So short a step cannot change the curvature enough to overshoot.
    const double safe = !exact_ ? 1e-6 : likelihood_.traits.has_units ? 1e-4 : 0.1;
    const double rounding = 1e-15 * norm(newton_->theta()) * total_size(newton_->score());
    if (!newton_->advance(sums, size < safe, rounding)) return false;
    optimum_.deviance = std::isfinite(sums.loss) ? deviance : HUGE_VAL;
    if (with_curvature)
      information_ = likelihood_.firth ? std::move(information) : newton_->inverse();
    return true;
  }

  /// Under separation the steps turn towards a direction of recession. Rows that have gone so far
  /// that they no longer steer the step show in θ itself.
  bool separated(bool thorough) {
    if (likelihood_.firth || !likelihood_.traits.separable) return false;
    const auto look_along = [&](const Vector& direction, double level, double most_violation) {
      GlmQuery asked = query(Kind::margins, direction);
      asked.level = level;
      optimum_.recession = find_recession(likelihood_, asked, thorough ? HUGE_VAL : most_violation);
      return optimum_.recession.has_value();
    };
    // The steps keep their length, unless the link's tails are thinner than the logit's.
    const bool thin = !likelihood_.traits.canonical;
    const double length = thin ? std::min(1.0, effect(newton_->step())) / 4 : 1;
    return look_along(newton_->step(), 1e-2 * length, 1e-3 * length) ||
           look_along(newton_->theta(), 10, 0) || (thin && look_along(newton_->theta(), 2.5, 0));
  }

  /// Changes to coordinates that suit the working weights, where these are very uneven.
  bool rebase() {
    ExtendedMoments moments = likelihood_.pass(query(Kind::information, newton_->theta())).moments;
    if (!moments.rows) return false;
    const LeastSquaresFit fit = pilot_fit(std::move(moments), optimum_.basis.intercept);
    if (!fit.aliased.empty()) return false;
    const Solution current = solution_of(optimum_.basis, newton_->theta());
    optimum_.basis = refined(optimum_.basis, fit);
    surveyed_ = false;
    begin(coordinates_of(optimum_.basis, current.function()));
    return true;
  }

  /// Along a direction that only rows of near certainty inform, rounding in the score keeps the
  /// steps long, though they are a tiny part of a standard error and the deviance cannot show them.
  bool only_noise() {
    return optimum_.iterations >= 30 &&
           std::abs(inner(newton_->score(), newton_->step())) <= 1e-15 * optimum_.deviance &&
           !separated(true);
  }

  void finish(double size, bool quadratic) {
    optimum_.theta = newton_->trial();
    optimum_.information = std::move(information_);
    optimum_.pearson = pearson_;
    if (!likelihood_.firth) optimum_.deviance -= inner(newton_->score(), newton_->step());
    optimum_.error_left = norm(newton_->step()) * (quadratic ? size : 1);
    optimum_.converged = true;
  }

  void iterate() {
    const bool firth = likelihood_.firth, several = likelihood_.traits.predictors > 1;
    const bool gram_is_cheap = firth || std::ssize(newton_->theta()) <= 8;
    const double tolerance = likelihood_.tolerance, plateau = firth ? 1e-8 : 1e-6;
    double previous = HUGE_VAL, staleness = 0;
    for (Index& iteration = optimum_.iterations; ++iteration <= likelihood_.most_iterations;) {
      const bool fresh = staleness == 0;
      if (fresh && information_.amplification > most_amplification) {
        if (separated(true)) return;
        if (several ? information_.singular() : !rebase()) {
          // A step that overshot has left too few rows of any weight to steer by, so go back.
          const Vector flat = likelihood_.flat_theta(optimum_.basis);
          begin(moved(newton_->theta(), 0.5, moved(flat, -1, newton_->theta())));
          previous = HUGE_VAL;
          continue;
        }
      }
      if (!std::isfinite(optimum_.deviance)) return;
      const double size = effect(newton_->step());
      // Firth's steps shrink only by a steady factor.
      leverages_matter_ |= firth && size > 0.05 * previous;
      const double rounding = std::min(0.25, 1e-14 * effect(newton_->theta()));
      const bool stalled = size >= previous && size < 0.25 &&
                           (size < plateau + 100 * rounding || (fresh && only_noise()));
      // With a canonical link, the last curvature serves for the covariance too.
      const bool serves = fresh || !likelihood_.traits.canonical;
      if (serves && !information_.singular() && (size <= tolerance + rounding || stalled))
        return finish(size, fresh && exact_ && !stalled);
      if (optimum_.recession) return;
      const bool long_step =
          size >= (likelihood_.traits.canonical ? 0.5 : std::max(1e-4, previous / 2));
      if (long_step && iteration >= 8 && iteration % 2 == 0 && separated(iteration >= 20)) return;

      // The curvature is needed when it has changed much, and at the end for the covariance.
      staleness += size;
      const bool may_be_last = likelihood_.traits.canonical
                                   ? 0.01 * size * staleness <= tolerance + rounding
                                   : size > 0.3 * previous;
      if (gram_is_cheap || may_be_last || staleness > 0.5) staleness = 0;
      constexpr int most_shortenings = 60;
      for (int shortenings = 0; !try_step(staleness == 0); staleness = 0)
        if (++shortenings > most_shortenings) return void(separated(true));
      previous = size;
    }
  }

  const Likelihood& likelihood_;
  const bool exact_;  // Whether the curvature is the loss's second derivative.
  Optimum optimum_;
  std::optional<Newton> newton_;
  Inverse information_;
  double pearson_ = 0;
  bool surveyed_ = false;
  Vector reach_;
  bool leverages_matter_ = true;  // Whether Firth's term is worth adding to the curvature.
};

/// The positions in the basis of the columns that take part in a direction, the strongest first.
std::vector<Index> columns_in(const Likelihood& likelihood, const Basis& basis,
                              const Matrix<double>& direction) {
  std::vector<Index> positions(basis.width());
  std::iota(positions.begin(), positions.end(), 0);
  GlmQuery survey =
      likelihood.query(Kind::likelihood, narrowed(basis, positions), likelihood.flat_theta(basis));
  survey.curved = 0;
  survey.survey = true;
  const Vector reach = likelihood.pass(survey).sums.reach;
  Vector strength(basis.width());
  for (Index k = 0; k < direction.columns(); ++k)
    for (const Index i : positions)
      strength[i] += std::abs(direction(basis.intercept + basis.kept[i], k)) / basis.scale[i] *
                     reach[basis.intercept + i];
  std::ranges::sort(positions, [&](Index a, Index b) { return strength[a] > strength[b]; });
  const double negligible = direction.columns() > 1 ? 1e-5 : 1e-7;
  while (!positions.empty() && strength[positions.back()] <= negligible * strength[positions[0]])
    positions.pop_back();
  return positions;
}

}  // namespace

Optimum maximize(const Likelihood& likelihood, Basis basis, Vector start) {
  return Maximizer(likelihood, std::move(basis)).run(std::move(start));
}

void require_maximum(const Likelihood& likelihood, const Optimum& optimum) {
  if (optimum.recession) throw explain(likelihood, optimum.basis, *optimum.recession);
  if (optimum.converged) return;
  throw NotConverged(
      likelihood.traits.has_units
          ? "The likelihood's maximum was not reached: the " + likelihood.family.link +
                " link may give no valid means for these rows. Try link=\"log\"."
          : "The likelihood's maximum was not reached. Look for extreme values in the predictors, "
            "the weights or the offset.");
}

Separated explain(const Likelihood& likelihood, const Basis& basis, const Recession& recession) {
  Solution direction = joint_solution(basis, likelihood.traits.predictors, recession.theta);
  std::vector<Index> positions = columns_in(likelihood, basis, direction.coefficients);
  const auto suffice = [&](std::vector<Index> some) {
    if (some.empty() && !basis.intercept) return false;
    std::ranges::sort(some);
    const auto found = maximize(likelihood, narrowed(basis, some)).recession;
    return found && found->complete;
  };
  if (recession.complete) {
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
  std::ranges::sort(positions);
  return Separated({narrowed(basis, positions).kept, recession.complete, std::move(direction),
                    recession.threshold});
}

}  // namespace leastwise::reweighted
