// The row model of any distribution and link that have one linear predictor.
#pragma once

#include "kernels/panel.hpp"
#include "models/reweighted/glm/row_model.hpp"
#include "models/reweighted/glm/terms.hpp"

namespace leastwise::reweighted {

template <class Distribution, class Link>
class ScalarModel final : public RowModel {
 public:
  explicit ScalarModel(Distribution distribution) : distribution_(distribution) {}

  Traits traits() const override {
    return {1,
            canonical,
            distribution_.convex_with(link),
            distribution_.separable && !has_units,
            has_units,
            distribution_.rule};
  }

  Index first_refused(const double* y, Index rows) const override {
    const auto allows = [&](double value) { return distribution_.allows(value); };
    if (std::count_if(y, y + rows, allows) == rows) return rows;
    return std::find_if_not(y, y + rows, allows) - y;
  }

  Discrepancy evaluate(const RowArrays& rows, Information information) const override {
    if (information == Information::expected) return evaluate_with<true, true>(rows);
    if (canonical || !distribution_.convex_with(link)) return evaluate_with<true, false>(rows);
    return evaluate_with<canonical, false>(rows);
  }

  void guess(const RowArrays& rows, double typical) const override {
    for (Index i = 0; i < padded(rows.rows); i += simd::lanes) {
      const Vec y = simd::load(rows.y + i), w = simd::load(rows.weight + i);
      const Vec eta = Link::predictor(distribution_.guess(y, typical));
      const RowTerms terms = at(y, eta);
      const Vec score = terms.expected * (eta - simd::load(rows.offset + i)) + terms.score;
      simd::store(rows.score + i, weighted(w, score));
      simd::store(rows.curvature + i, weighted(w, terms.expected));
    }
  }

  void margins(const RowArrays& rows) const override {
    for (Index i = 0; i < padded(rows.rows); i += simd::lanes)
      simd::store(rows.score + i,
                  distribution_.margin(simd::load(rows.y + i), simd::load(rows.eta + i)));
  }

  void figures(const RowArrays& rows, RowFigure figure) const override {
    for (Index i = 0; i < padded(rows.rows); i += simd::lanes) {
      const RowTerms terms = at(simd::load(rows.y + i), simd::load(rows.eta + i));
      simd::store(rows.score + i, figure_of(terms, figure));
    }
  }

  double predictor(double mean) const override { return Link::predictor(simd::broadcast(mean))[0]; }
  double unit(double typical) const override { return Link::unit(typical); }

  double constant(const RowArrays& rows, const double* copies) const override {
    Vec total = {};
    for (Index i = 0; i < padded(rows.rows); i += simd::lanes) {
      const Vec w = simd::load(rows.weight + i);
      const Vec terms = distribution_.constant(simd::load(rows.y + i), w, simd::load(copies + i));
      total += w > 0 ? terms : Vec{};
    }
    return simd::sum(total);
  }

  double log_likelihood(double deviance, double constant, double weight,
                        double copies) const override {
    return distribution_.log_likelihood(deviance, constant, weight, copies);
  }

 private:
  static constexpr std::string_view link = Link::name;
  static constexpr bool canonical = link == Distribution::canonical_link;
  static constexpr bool has_units = link == "identity" || link == "inverse";

  LEASTWISE_INLINE RowTerms at(Vec y, Vec eta) const { return distribution_.at(y, Link::at(eta)); }

  /// Rows of padding may be outside the family's range.
  static LEASTWISE_INLINE Vec weighted(Vec w, Vec value) { return w > 0 ? w * value : Vec{}; }

  static LEASTWISE_INLINE Vec figure_of(const RowTerms& terms, RowFigure figure) {
    switch (figure) {
      case RowFigure::mean: return terms.mean;
      case RowFigure::slope: return terms.slope;
      case RowFigure::working_weight: return terms.expected;
      case RowFigure::residual: return terms.residual;
      case RowFigure::score: return terms.score;
      case RowFigure::pearson:
        return terms.residual == 0 ? Vec{} : terms.residual / simd::sqrt(terms.variance);
      default: return terms.loss < 0 ? Vec{} : 2 * terms.loss;
    }
  }

  template <bool Expected, bool WithPearson>
  Discrepancy evaluate_with(const RowArrays rows) const {
    Vec loss = {}, pearson = {};
    for (Index i = 0; i < padded(rows.rows); i += simd::lanes) {
      const Vec w = simd::load(rows.weight + i);
      const RowTerms terms =
          at(simd::load(rows.y + i), simd::load(rows.eta + i) + simd::load(rows.offset + i));
      Vec curvature = Expected ? terms.expected : terms.observed;
      // The floor keeps a row that is very badly fitted from losing all influence on a step.
      if (!has_units) curvature = simd::max(curvature, 1e-14 * simd::abs(terms.score));
      loss += weighted(w, terms.loss);
      if (WithPearson)
        pearson += terms.residual == 0
                       ? Vec{}
                       : weighted(w, terms.residual * (terms.residual / terms.variance));
      simd::store(rows.score + i, weighted(w, terms.score));
      if (rows.curvature) simd::store(rows.curvature + i, weighted(w, curvature));
    }
    return {simd::sum(loss), simd::sum(pearson)};
  }

  Distribution distribution_;
};

}  // namespace leastwise::reweighted
