// Many small least-squares fits at once, one in each lane: those of windows, and those of groups.
#pragma once

#include "linalg/lane_moments.hpp"
#include "runtime/memory.hpp"

namespace leastwise {

struct LaneProblem {
  bool intercept = true;
  std::vector<double> noise;  ///< The relative rounding of each column's stored values.
  /// Ridge adds these to each predictor's sum of squares: a share of its centred sum, and a
  /// multiple of Σw. The latter are empty without a penalty.
  double relative_penalty = 0;
  std::vector<double> penalties = {};
};

/// Factors the Gram of `[X y]` as L D Lᵀ, and inverts L. All is in the units of the moments.
///
/// In float64 a lane is `doubtful` unless its rank, its coefficients and its residual sum of
/// squares are beyond doubt. Double-double then decides, by the rule of `factorize`.
template <class Number>
class LaneSolver {
 public:
  using Vec = simd::Vec;
  using Bits = simd::Bits;
  using Moments = LaneMoments<Number>;

  LaneSolver(const LaneProblem& problem, Index width)
      : problem_(problem),
        width_(width),
        memory_((width + vectors) * width * Index{sizeof(Number) / sizeof(double)}),
        inverse_(reinterpret_cast<Number*>(memory_.data())) {}

  Bits singular{};  ///< Some column depends on earlier ones, and has the coefficient zero.
  Bits doubtful{};
  Vec residual_squares{};
  Vec total_squares{};
  Vec squared_error{};  ///< The square of a bound on the error of the slopes on unit columns.
  Number bias{};
  Vec bias_variance{};

  Number slope(Index j) const { return -inverse(predictors(), j); }
  /// The diagonal of the inverse Gram.
  Vec variance(Index j) const { return simd::rounded(vector(variances)[j]); }
  /// That of the Gram itself.
  Vec square(Index j) const { return simd::rounded(vector(squares)[j]); }
  /// Entry (k, j) of L⁻¹, for j < k.
  Number& inverse(Index k, Index j) const { return inverse_[j * width_ + k]; }
  /// Entry k of D⁻¹, which is zero for a dependent column.
  Number reciprocal(Index k) const { return vector(reciprocals)[k]; }
  /// Entry k of L⁻¹ times the means.
  Number whitened_mean(Index k) const { return vector(whitened_means)[k]; }

  /// Overwrites the products of `moments` with L, and without a bias its means with zeros.
  LEASTWISE_INLINE void solve(const Moments& moments) {
    using simd::rounded;
    const Index p = predictors();
    prepare(moments);
    Number* const lower = moments.products();
    Number* __restrict const scaled = vector(work);
    Bits unsure{};
    for (Index j = 0; j <= p; ++j) {
      Number* const row = lower + triangle(j);
      Number pivot = row[j];
      for (Index k = 0; k < j; ++k) {
        const Number* const earlier = lower + triangle(k);
        Number sum = -row[k];
        for (Index i = 0; i < k; ++i) sum = simd::multiply_add(scaled[i], earlier[i], sum);
        scaled[k] = -sum;
        row[k] = scaled[k] * reciprocal(k);
        pivot = simd::multiply_add(sum, row[k], pivot);
      }
      for (Index i = 0; i < j; ++i) {
        Number sum = row[i];
        for (Index k = i + 1; k < j; ++k) sum = simd::multiply_add(row[k], inverse(k, i), sum);
        inverse(j, i) = -sum;
      }
      if (j == p) {
        residual_squares = rounded(pivot);
        break;
      }
      const Bits kept = rounded(pivot) > least_pivot(j);
      singular |= ~kept;
      unsure |= ~kept & (rounded(vector(squares)[j]) != 0);
      vector(reciprocals)[j] = simd::choose(kept, one() / pivot, Number{});
    }
    find_variances(moments);
    judge(moments, unsure);
  }

  /// The fitted value of a row, whose values are `stride` vectors apart.
  LEASTWISE_INLINE Vec predict(const Moments& moments, const Vec* row, Index stride) const {
    const Index p = predictors();
    Number sum{};
    for (Index j = 0; j < p; ++j) {
      const simd::Wide<Vec> value{row[j * stride], {}};
      const Number gap = simd::difference<Number>(moments.means()[j], value);
      sum = simd::multiply_add(gap, inverse(p, j), sum);
    }
    return simd::advanced(moments.means()[p], sum).high;
  }

 private:
  enum Vector { reciprocals, squares, doubts, added, variances, whitened_means, work, vectors };

  static constexpr double unit = simd::is_wide<Number> ? 0x1p-105 : 0x1p-53;
  static constexpr double tolerance = 3e-11;

  static Number one() { return simd::widened<Number>(simd::broadcast(1)); }
  Index predictors() const { return width_ - 1; }
  Number* vector(Vector which) const { return inverse_ + (width_ + which) * width_; }
  bool penalized() const { return !problem_.penalties.empty(); }

  /// Completes the Gram, and notes its diagonal and each column's squared rounding.
  LEASTWISE_INLINE void prepare(const Moments& moments) {
    using simd::rounded, simd::widened;
    const Index p = predictors();
    const Vec weight = rounded(moments.weight());
    Number* const lower = moments.products();
    singular = Bits{};
    // Rounding grows with the root of the number of additions, which come in blocks of rows.
    rounding_ = unit * (8 + simd::sqrt(moments.count()) / 16);
    for (Index j = 0; j <= p; ++j) {
      Number* const row = lower + triangle(j);
      const Number centred = row[j];
      const Vec mean = moments.means()[j].high, noise = simd::broadcast(problem_.noise[j]);
      const Vec doubt = noise * noise * simd::multiply_add(weight * mean, mean, rounded(centred));
      if (!problem_.intercept) {
        const Number sum = simd::narrowed<Number>(moments.means()[j]) * moments.weight();
        for (Index i = 0; i <= j; ++i)
          row[i] = simd::multiply_add(sum, simd::narrowed<Number>(moments.means()[i]), row[i]);
      }
      if (penalized() && j < p) {
        const Vec penalty =
            problem_.relative_penalty * rounded(centred) + problem_.penalties[j] * weight;
        vector(added)[j] = widened<Number>(
            rounded(centred) > doubt || problem_.penalties[j] > 0 ? penalty : Vec{});
        row[j] = row[j] + vector(added)[j];
      }
      vector(squares)[j] = row[j];
      vector(doubts)[j] = widened<Number>(doubt);
    }
    if (!problem_.intercept) std::fill_n(moments.means(), p + 1, typename Moments::Mean{});
    total_squares = rounded(vector(squares)[p]);
  }

  /// What rounding alone could leave of column j, after its regression on the earlier ones.
  LEASTWISE_INLINE Vec least_pivot(Index j) const {
    using simd::rounded;
    const Vec smallest = simd::broadcast(0x1p-900);
    if constexpr (!simd::is_wide<Number>) return smallest;
    const auto doubt = [&](Index k) {
      return simd::sqrt(
          simd::max(rounded(vector(doubts)[k]), 4 * rounding_ * rounded(vector(squares)[k])));
    };
    Vec sum = doubt(j);
    for (Index k = 0; k < j; ++k) sum += simd::abs(rounded(inverse(j, k))) * doubt(k);
    return simd::max(smallest, sum * sum);
  }

  LEASTWISE_INLINE void find_variances(const Moments& moments) {
    using simd::rounded;
    const Index p = predictors();
    bias = simd::narrowed<Number>(moments.means()[p]);
    bias_variance = 1 / rounded(moments.weight());
    for (Index j = 0; j < p; ++j) {
      Vec sum = rounded(reciprocal(j));
      for (Index k = j + 1; k < p; ++k) {
        const Vec entry = rounded(inverse(k, j));
        sum = simd::multiply_add(entry * entry, rounded(reciprocal(k)), sum);
      }
      vector(variances)[j] = simd::widened<Number>(sum);

      const Number* const row = moments.products() + triangle(j);
      const Number mean = simd::narrowed<Number>(moments.means()[j]);
      Number explained = -mean;
      for (Index i = 0; i < j; ++i)
        explained = simd::multiply_add(row[i], whitened_mean(i), explained);
      vector(whitened_means)[j] = -explained;
      bias_variance = simd::multiply_add(rounded(explained) * rounded(explained),
                                         rounded(reciprocal(j)), bias_variance);
      bias = simd::multiply_add(mean, inverse(p, j), bias);
    }
  }

  LEASTWISE_INLINE void judge(const Moments& moments, Bits unsure) {
    using simd::rounded;
    const Index p = predictors();
    Vec inflation{}, noise{}, fitted = total_squares;
    for (Index j = 0; j < p; ++j) {
      const Vec size = rounded(vector(squares)[j]), b = rounded(slope(j));
      inflation = simd::multiply_add(variance(j), size, inflation);
      noise = simd::multiply_add(variance(j), rounded(vector(doubts)[j]), noise);
      fitted = simd::multiply_add(b * b, size, fitted);
      if (penalized()) residual_squares -= b * b * rounded(vector(added)[j]);
    }
    const Vec error = inflation * rounding_;
    squared_error = error * error * fitted;
    const Vec squares_error = fitted * rounding_;
    const double terms = static_cast<double>(p + problem_.intercept);
    const Bits interpolates = penalized() ? Bits{} : moments.count() <= terms;
    const Bits accurate = (error <= tolerance) & (noise * static_cast<double>(p) < 1) &
                          (interpolates | (squares_error <= 3 * tolerance * residual_squares));
    doubtful = unsure | (~accurate & (penalized() ? ~Bits{} : ~singular));
    residual_squares =
        (interpolates | (residual_squares <= 4 * squares_error)) ? Vec{} : residual_squares;
  }

  const LaneProblem& problem_;
  Index width_;
  Scratch memory_;
  Number* inverse_;
  Vec rounding_{};  ///< Of an entry of the Gram, beside its columns' norms.
};

}  // namespace leastwise
