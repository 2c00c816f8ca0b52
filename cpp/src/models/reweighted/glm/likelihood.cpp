#include "models/reweighted/glm/likelihood.hpp"

#include "models/reweighted/basis.hpp"
#include "models/reweighted/newton.hpp"

namespace leastwise::reweighted {
namespace {

using Kind = GlmQuery::Kind;

class Ascent {
 public:
  Ascent(const Climb& climb, Basis basis) : climb_(climb), summit_{std::move(basis)} {}

  Summit run(Vector start) && {
    leverages_matter_ = start.empty();
    // From far above a count, Newton's method comes down only one unit at a step.
    const auto is_fair = [&](const Vector& theta) {
      begin(theta);
      return summit_.deviance <= 4 * null_deviance(climb_.options, summit_.totals);
    };
    if ((start.empty() || !is_fair(start)) && !is_fair(start = guess())) {
      const double deviance = summit_.deviance;
      Vector flat(start.size());
      if (summit_.basis.intercept) flat[0] = start[0];
      begin(flat);
      if (deviance < summit_.deviance) begin(start);
    }
    if (std::isfinite(summit_.deviance)) iterate();
    return std::move(summit_);
  }

 private:
  static constexpr double most_amplification = 1e6;

  GlmQuery query(Kind kind, Vector theta, double level = 0) const {
    return {kind, climb_.options.family, summit_.basis, std::move(theta), true, false, level, {}};
  }

  Sums ask(GlmQuery query) {
    query.survey = reach_.empty();
    GlmSums answer = climb_.pass(query);
    if (query.survey) {
      reach_ = answer.sums.reach;
      summit_.totals = answer.totals;
    }
    return std::move(answer.sums);
  }

  Vector guess() {
    const Sums sums =
        ask(query(Kind::start, Vector(summit_.basis.rank()), climb_.typical_response));
    return Inverse(sums.curvature).times(sums.score);
  }

  /// A bound on the change that these coefficients make to any row's linear predictor.
  double effect(const Vector& theta) const {
    double bound = 0;
    for (std::size_t j = 0; j < theta.size(); ++j) bound += reach_[j] * std::abs(theta[j]);
    return bound;
  }

  void begin(Vector start) {
    newton_.emplace(std::move(start), climb_.options.firth ? Newton::Curvature::approximate
                                                           : Newton::Curvature::exact);
    try_step(true);
  }

  bool try_step(bool with_curvature) {
    GlmQuery asked = query(Kind::likelihood, newton_->trial());
    asked.curvature = with_curvature;
    Sums sums = ask(asked);
    const double deviance = 2 * sums.loss, size = effect(newton_->step());
    Inverse information;
    if (climb_.options.firth) {
      information = Inverse(sums.curvature);
      asked.kind = Kind::firth;
      asked.root = information.root;
      asked.curvature = leverages_matter_;
      if (!information.singular()) {
        Sums adjusted = ask(asked);
        sums.score = std::move(adjusted.score);
        if (leverages_matter_) sums.curvature = std::move(adjusted.curvature);
      }
      sums.loss = information.singular() ? HUGE_VAL : (deviance - information.log_determinant) / 2;
    }
    if (!newton_->advance(sums, size < (climb_.options.firth ? 1e-6 : 0.1))) return false;
    summit_.deviance = deviance;
    if (with_curvature)
      information_ = climb_.options.firth ? std::move(information) : newton_->inverse();
    return true;
  }

  /// Under separation the steps keep their length, and turn towards a direction of recession. Rows
  /// that have gone so far that they no longer steer the step show in θ itself.
  bool separated(bool thorough) {
    if (climb_.options.firth) return false;
    auto& found = summit_.recession;
    found = find_recession(climb_.pass, query(Kind::margins, newton_->step(), 1e-2),
                           thorough ? HUGE_VAL : 1e-3);
    if (!found)
      found = find_recession(climb_.pass, query(Kind::margins, newton_->theta(), 10),
                             thorough ? HUGE_VAL : 0);
    return found.has_value();
  }

  /// Changes to coordinates that suit the working weights, where these are very uneven.
  bool rebase() {
    ExtendedMoments moments = climb_.pass(query(Kind::information, newton_->theta())).moments;
    if (!moments.rows) return false;
    const LeastSquaresFit fit = pilot_fit(std::move(moments), summit_.basis.intercept);
    if (!fit.aliased.empty()) return false;
    const Solution current = solution_of(summit_.basis, newton_->theta());
    summit_.basis = refined(summit_.basis, fit);
    reach_.clear();
    begin(coordinates_of(summit_.basis, current.function()));
    return true;
  }

  /// Along a direction that only rows of near certainty inform, rounding in the score keeps the
  /// steps long, though they are a tiny part of a standard error and the deviance cannot show them.
  bool only_noise() {
    return !climb_.options.firth && summit_.iterations >= 30 &&
           std::abs(inner(newton_->score(), newton_->step())) <= 1e-15 * summit_.deviance &&
           !separated(true);
  }

  void iterate() {
    const bool gram_is_cheap = climb_.options.firth || summit_.basis.rank() <= 8;
    double previous = HUGE_VAL, staleness = 0;
    for (Index& iteration = summit_.iterations; ++iteration <= climb_.most_iterations;) {
      const bool fresh = staleness == 0;
      if (fresh && information_.amplification > most_amplification) {
        if (separated(true)) return;
        if (!rebase()) {
          // A step that overshot has left too few rows of any weight to steer by, so go back.
          begin(moved(newton_->theta(), -0.5, newton_->theta()));
          previous = HUGE_VAL;
          continue;
        }
      }
      const double size = effect(newton_->step());
      // Firth's steps shrink only by a steady factor.
      leverages_matter_ |= climb_.options.firth && size > 0.05 * previous;
      const double tolerance = climb_.tolerance, plateau = climb_.options.firth ? 1e-8 : 1e-6;
      const double rounding = std::min(0.25, 1e-14 * effect(newton_->theta()));
      const bool stalled = size >= previous && size < 0.25 &&
                           (size < plateau + 100 * rounding || (fresh && only_noise()));
      if (fresh && !information_.singular() && (size <= tolerance + rounding || stalled)) {
        summit_.theta = newton_->trial();
        summit_.root = std::move(information_.root);
        const bool quadratic = !stalled && !climb_.options.firth;
        summit_.error_left = norm(newton_->step()) * (quadratic ? size : 1);
        summit_.converged = true;
        return;
      }
      if (summit_.recession) return;
      if (size >= 0.5 && iteration >= 8 && iteration % 2 == 0 && separated(iteration >= 20)) return;

      // The curvature is needed when it has changed much, and at the end for the covariance.
      staleness += size;
      const bool may_be_last = 0.01 * size * staleness <= tolerance + rounding;
      if (gram_is_cheap || may_be_last || staleness > 0.5) staleness = 0;
      constexpr int most_shortenings = 60;
      for (int shortenings = 0; !try_step(staleness == 0); staleness = 0)
        if (++shortenings > most_shortenings) return void(separated(true));
      previous = size;
    }
  }

  const Climb& climb_;
  Summit summit_;
  std::optional<Newton> newton_;
  Inverse information_;
  Vector reach_;
  bool leverages_matter_ = true;  // Whether Firth's term is worth adding to the curvature.
};

}  // namespace

Summit maximize(const Climb& climb, Basis basis, Vector start) {
  return Ascent(climb, std::move(basis)).run(std::move(start));
}

double null_deviance(const GlmOptions& options, const GlmTotals& totals) {
  const double all = totals.weight, events = totals.response;
  const auto times_log_share = [&](double part) {
    return part > 0 ? part * std::log(part / all) : 0;
  };
  if (options.family == Family::logistic)
    return options.intercept ? -2 * (times_log_share(events) + times_log_share(all - events))
                             : 2 * all * std::log(2.0);
  return std::max(
      0.0, 2 * (totals.entropy - (options.intercept ? times_log_share(events) : events - all)));
}

}  // namespace leastwise::reweighted
