#include "models/reweighted/glm/separation.hpp"

#include "models/reweighted/basis.hpp"

namespace leastwise::reweighted {
namespace {

/// The coordinates of a fit to the kept columns of `basis` alone.
Vector coordinates_of_kept(const Basis& basis, const LeastSquaresFit& fit) {
  Vector center(basis.predictors), slopes(basis.predictors);
  for (Index i = 0; i < basis.width(); ++i) {
    center[basis.kept[i]] = fit.center[i];
    slopes[basis.kept[i]] = fit.function().slopes[i];
  }
  return coordinates_of(basis, {center, fit.level, slopes.data(), basis.predictors});
}

}  // namespace

std::optional<Recession> find_recession(const Likelihood& likelihood, GlmQuery query,
                                        double most_violation) {
  const Basis& basis = query.basis;
  const auto ask = [&](GlmQuery::Kind kind) {
    query.kind = kind;
    return likelihood.pass(query);
  };
  const auto found = [&](bool complete) {
    return Recession{query.theta, complete, complete ? 0 : query.level};
  };
  GlmSums margins = ask(GlmQuery::Kind::margins);
  if (margins.least_margin > 1e-12 * norm(query.theta)) return found(true);
  if (margins.least_margin < -most_violation || margins.greatest_margin <= query.level) return {};
  // Among several classes, ties are judged by the margins alone.
  if (likelihood.traits.predictors > 1)
    return margins.least_margin > -1e-8 * margins.greatest_margin ? std::optional(found(false))
                                                                  : std::nullopt;

  // The direction must leave the overlapping rows alone, so they must have aliased columns. Least
  // squares judges that to the input's rounding, which tells a tie from a narrow overlap. Removing
  // what those rows see of the direction can make others overlap, so this goes on until none do.
  const double clear_margin = query.level / 2;
  for (std::size_t freedom = basis.kept.size() + 1;; query.level = 1e-4 * clear_margin) {
    ExtendedMoments overlap = ask(GlmQuery::Kind::overlap).moments;
    if (!overlap.rows) return found(true);
    const LeastSquaresFit fit = pilot_fit(std::move(overlap), basis.intercept);
    if (fit.aliased.empty()) return {};
    if (fit.aliased.size() >= freedom) {
      // In a very long direction, rounding can lift rows out of the overlap while others violate
      // it.
      if (margins.least_margin < -1e-5 * margins.greatest_margin) return {};
      return found(false);
    }
    freedom = fit.aliased.size();
    add_multiple(query.theta, -1, coordinates_of_kept(basis, fit).data());
    margins = ask(GlmQuery::Kind::margins);
    if (margins.greatest_margin < clear_margin) return {};
  }
}

}  // namespace leastwise::reweighted
