#include "models/reweighted/glm/families/multinomial.hpp"

#include "kernels/panel.hpp"
#include "kernels/special.hpp"

namespace leastwise::reweighted {
namespace {

using simd::lanes;
using simd::Vec;

class Multinomial final : public RowModel {
 public:
  Multinomial(Index classes, bool reference) : classes_(classes), first_(reference) {}

  Traits traits() const override {
    return {classes_ - first_, true, true, true, false, "the number of a class"};
  }

  Index curvatures(Information information) const override {
    return information == Information::diagonal ? classes_ - first_ : classes_ * (classes_ - 1) / 2;
  }

  Index first_refused(const double* y, Index rows) const override {
    const auto last = static_cast<double>(classes_ - 1);
    const auto refused = [&](double k) { return k < 0 || k > last || k > std::floor(k); };
    return std::find_if(y, y + rows, refused) - y;
  }

  Discrepancy evaluate(const RowArrays& rows, Information information) const override {
    Chances at(classes_);
    Vec loss = {};
    for (Index i = 0; i < padded(rows.rows); i += lanes) {
      const Vec y = simd::load(rows.y + i), w = simd::load(rows.weight + i);
      loss += w * find(rows, i, at);
      for (Index k = first_; k < classes_; ++k)
        simd::store(rows.score + (k - first_) * rows.stride + i, w * at.residual(y, k));
      if (!rows.curvature) continue;
      double* curvature = rows.curvature + i;
      if (information == Information::diagonal)
        for (Index k = first_; k < classes_; ++k, curvature += rows.stride)
          simd::store(curvature, w * simd::max(at.chance(k) * at.complement(k),
                                               1e-14 * simd::abs(at.residual(y, k))));
      else
        for (Index l = 1; l < classes_; ++l)
          for (Index k = 0; k < l; ++k, curvature += rows.stride)
            simd::store(curvature, w * at.chance(k) * at.chance(l));
    }
    return {simd::sum(loss), 0};
  }

  /// Equal chances are as good a guess as any, so `eta` must be zero.
  void guess(const RowArrays& rows, double) const override {
    evaluate(rows, Information::observed);
  }

  /// The least by which the row's own class gains on another, unless that is a tie up to rounding:
  /// then the most.
  void margins(const RowArrays& rows) const override {
    for (Index i = 0; i < padded(rows.rows); i += lanes) {
      const Vec y = simd::load(rows.y + i);
      Vec own = {}, least = simd::broadcast(HUGE_VAL), most = -least;
      for (Index k = 0; k < classes_; ++k) own = y == number(k) ? eta(rows, i, k) : own;
      for (Index k = 0; k < classes_; ++k) {
        least = y == number(k) ? least : simd::min(least, own - eta(rows, i, k));
        most = y == number(k) ? most : simd::max(most, own - eta(rows, i, k));
      }
      simd::store(rows.score + i, simd::abs(least) < 1e-7 * most ? most : least);
    }
  }

  void figures(const RowArrays& rows, RowFigure figure) const override {
    if (figure != RowFigure::mean && figure != RowFigure::residual && figure != RowFigure::deviance)
      throw std::invalid_argument("A multinomial fit has no such figure.");
    Chances at(classes_);
    for (Index i = 0; i < padded(rows.rows); i += lanes) {
      const Vec y = simd::load(rows.y + i), loss = find(rows, i, at);
      if (figure == RowFigure::deviance)
        simd::store(rows.score + i, 2 * loss);
      else
        for (Index k = first_; k < classes_; ++k)
          simd::store(rows.score + (k - first_) * rows.stride + i,
                      figure == RowFigure::mean ? at.chance(k) : at.residual(y, k));
    }
  }

  double predictor(double) const override { return 0; }
  double unit(double) const override { return 1; }
  double constant(const RowArrays&, const double*) const override { return 0; }
  double log_likelihood(double deviance, double, double, double) const override {
    return -deviance / 2;
  }

 private:
  static double number(Index k) { return static_cast<double>(k); }

  /// A vector of rows' odds against their likeliest class.
  struct Chances {
    explicit Chances(Index classes) : odds(lanes, classes) {}

    Vec chance(Index k) const { return simd::load(odds.column(k)) * share; }
    Vec complement(Index k) const {
      return likeliest == number(k) ? others * share : 1 - chance(k);
    }
    Vec residual(Vec y, Index k) const { return y == number(k) ? complement(k) : -chance(k); }

    Matrix<double> odds;
    Vec likeliest = {};
    Vec others = {};  ///< The sum of their odds.
    Vec share = {};   ///< The likeliest class's chance.
  };

  LEASTWISE_INLINE Vec eta(const RowArrays& rows, Index i, Index k) const {
    return k < first_ ? Vec{} : simd::load(rows.eta + (k - first_) * rows.stride + i);
  }

  /// Fills in `at`, and returns the loss.
  LEASTWISE_INLINE Vec find(const RowArrays& rows, Index i, Chances& at) const {
    const Vec y = simd::load(rows.y + i);
    Vec top = eta(rows, i, 0), own = top, likeliest = {}, others = {};
    for (Index k = 1; k < classes_; ++k) {
      const Vec value = eta(rows, i, k);
      likeliest = value > top ? simd::broadcast(number(k)) : likeliest;
      top = simd::max(value, top);
      own = y == number(k) ? value : own;
    }
    for (Index k = 0; k < classes_; ++k) {
      const Vec odds = simd::exp(eta(rows, i, k) - top);
      simd::store(at.odds.column(k), odds);
      others += likeliest == number(k) ? Vec{} : odds;
    }
    at.likeliest = likeliest;
    at.others = others;
    at.share = 1 / (1 + others);
    return y == y ? top - own + simd::log1p(others) : y;
  }

  Index classes_;
  Index first_;
};

}  // namespace

std::unique_ptr<const RowModel> multinomial_model(Index classes, bool reference) {
  if (classes < 2) throw std::invalid_argument("A multinomial response has two classes or more.");
  return std::make_unique<Multinomial>(classes, reference);
}

}  // namespace leastwise::reweighted
