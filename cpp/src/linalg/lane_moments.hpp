// The moments of many small sets of rows at once, a set in each lane of the vectors.
#pragma once

#include "kernels/lane_numbers.hpp"

namespace leastwise {

/// Where row j of a packed lower triangle starts.
constexpr Index triangle(Index j) { return j * (j + 1) / 2; }

/// A view of the count, weight, means and centred cross-products of `[X y]`. Zeros are the moments
/// of no rows. The means are always double-doubles, so that an offset costs no digits.
///
/// `Number` is `Vec` or `Wide<Vec>`, or else the same of `double` for a single set.
template <class Number>
class LaneMoments {
 public:
  using Word = simd::WordOf<Number>;
  using Mean = simd::Wide<Word>;

  static constexpr Index words(Index width) {
    return 1 + 2 * width + (1 + triangle(width)) * Index{sizeof(Number) / sizeof(Word)};
  }

  LaneMoments(Word* memory, Index width) : memory_(memory), width_(width) {}

  Word* memory() const { return memory_; }
  Word& count() const { return memory_[0]; }
  Mean* means() const { return reinterpret_cast<Mean*>(memory_ + 1); }
  Number& weight() const { return *reinterpret_cast<Number*>(memory_ + 1 + 2 * width_); }
  /// The lower triangle, row by row.
  Number* products() const { return &weight() + 1; }

  void clear() const { std::fill_n(memory_, words(width_), Word{}); }

  /// Sets these to the moments of `a` and one more row, whose values are `stride` words apart.
  /// A row of weight zero changes nothing, if its values are finite. `gaps` is working space.
  LEASTWISE_INLINE void set_with_row(const LaneMoments& a, const Word* row, Index stride,
                                     Word row_weight, Word row_count, Number* gaps) const {
    count() = a.count() + row_count;
    const auto mean_at = [=](Index j) { return Mean{row[j * stride], {}}; };
    const Number* const own = a.products();
    join(a, simd::widened<Number>(row_weight), mean_at, [=](Index k) { return own[k]; }, gaps);
  }

  /// Sets these to the moments of the rows of `a` and of `b` (Chan, Golub and LeVeque 1983).
  LEASTWISE_INLINE void set_merged(const LaneMoments& a, const LaneMoments& b, Number* gaps) const {
    count() = a.count() + b.count();
    const Number *const first = a.products(), *const second = b.products();
    join(
        a, b.weight(), [&](Index j) { return b.means()[j]; },
        [=](Index k) { return first[k] + second[k]; }, gaps);
  }

  /// Multiplies every row's weight by `factor`.
  void reweight(Word factor) const {
    Number* const sums = &weight();
    for (Index k = 0; k <= triangle(width_); ++k) sums[k] = sums[k] * simd::widened<Number>(factor);
  }

 private:
  /// The mean moves from the heavier side, so that its rounding is small beside the spread.
  template <class MeanAt, class SumAt>
  LEASTWISE_INLINE void join(const LaneMoments& a, Number b_weight, const MeanAt& b_mean,
                             const SumAt& sum_at, Number* __restrict gaps) const {
    using simd::choose, simd::rounded;
    const Number a_weight = a.weight(), total = a_weight + b_weight;
    const auto from_b = rounded(b_weight) > rounded(a_weight);
    const Number lighter = choose(from_b, a_weight, b_weight);
    const Number share = choose(rounded(total) > 0, lighter / total, Number{});
    const Number toward = choose(from_b, -share, share);
    const Number cross = share * choose(from_b, b_weight, a_weight);
    weight() = total;
    Number* const out = products();
    for (Index j = 0, k = 0; j < width_; ++j) {
      const Mean first = a.means()[j], second = b_mean(j);
      gaps[j] = simd::difference<Number>(second, first);
      means()[j] = simd::advanced(choose(from_b, second, first), gaps[j] * toward);
      const Number weighted = gaps[j] * cross;
      for (Index i = 0; i <= j; ++i, ++k) out[k] = simd::multiply_add(weighted, gaps[i], sum_at(k));
    }
  }

  Word* memory_;
  Index width_;
};

}  // namespace leastwise
