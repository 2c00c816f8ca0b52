// The products of sparse columns: with dense ones they are sums by slot, and with each other, the
// outer product of each row.
#pragma once

#include "kernels/design.hpp"

namespace leastwise {

/// Σ w · value · (each dense column, each earlier slot and itself), for every slot of a design.
/// Two levels never meet, so L levels take memory in proportion to L. With `DoubleDouble` the
/// products are exact, and the sums keep twice the precision.
template <class Scalar>
class SparseGram {
 public:
  SparseGram() = default;
  /// The dense panel may have more columns than the design's.
  SparseGram(const Design& design, Index dense_width);

  /// The numbers that one holds, and the multiply-adds for each row.
  static Index size(const Design& design, Index dense_width);
  static double cost(const Design& design, Index dense_width);

  /// Null weights are ones.
  void add(const Entries& entries, const PanelView& dense, const double* weights);
  /// Either side may be empty.
  void add(SparseGram&& other);

  Scalar with_dense(Index slot, Index column) const { return at(slot, column); }
  /// `other` is `slot` itself, or an earlier slot that is not a level. In twice the precision, a
  /// level's product with itself is not kept.
  Scalar with_slot(Index slot, Index other) const {
    return at(slot, dense_height_ + std::min(other, first_level_));
  }

 private:
  static constexpr Index words = sizeof(Scalar) / sizeof(double);

  /// The low words of a column follow all its high ones, so that both load as vectors.
  Scalar at(Index slot, Index row) const {
    if constexpr (words == 1)
      return sums_(row, slot);
    else
      return {sums_(row, slot), sums_(sums_.rows() / 2 + row, slot)};
  }

  Index dense_height_ = 0;
  Index first_level_ = 0;
  Matrix<double> sums_;
};

/// The error of a `SparseGram<DoubleDouble>`, relative to the product of two columns' norms.
inline constexpr double sparse_gram_error = 0x1p-94;

}  // namespace leastwise
