#include "kernels/sparse_gram.hpp"

#include "kernels/double_double.hpp"

namespace leastwise {
namespace {

using simd::lanes;
using simd::Vec;

Index first_level(const Design& design) { return std::ssize(design.sparse()) - design.levels(); }

Index in_vectors(Index count) { return (count + lanes - 1) / lanes * lanes; }

Index height(const Design& design, Index dense_width) {
  return in_vectors(dense_width) + in_vectors(first_level(design) + 1);
}

/// Adds term + term_low to high + low. T is `double` or `Vec`.
template <class T>
LEASTWISE_INLINE void add_twofold(T& high, T& low, T term, T term_low) {
  const T sum = high + term, rest = simd::sum_error(high, term, sum) + (low + term_low);
  high = sum + rest;
  low = rest - (high - sum);
}

/// Adds (a + a_low) · b likewise.
template <class T>
LEASTWISE_INLINE void add_product(T& high, T& low, T a, T a_low, T b) {
  const T product = a * b;
  add_twofold(high, low, product, simd::multiply_add(a_low, b, simd::product_error(a, b, product)));
}

/// Copies `lanes` rows from `top` on, each to `width` consecutive numbers.
LEASTWISE_INLINE void copy_rows(const PanelView& panel, Index top, Index width, double* out) {
  for (Index j = 0; j < width; j += lanes) {
    Vec square[lanes];
    LEASTWISE_UNROLL
    for (int k = 0; k < lanes; ++k)
      square[k] = j + k < panel.width ? simd::load(panel.column(j + k) + top) : Vec{};
    simd::transpose(square);
    LEASTWISE_UNROLL
    for (int k = 0; k < lanes; ++k) simd::store(out + k * width + j, square[k]);
  }
}

}  // namespace

template <class Scalar>
SparseGram<Scalar>::SparseGram(const Design& design, Index dense_width)
    : dense_height_(in_vectors(dense_width)),
      first_level_(first_level(design)),
      sums_(words * height(design, dense_width), design.slots()) {}

template <class Scalar>
Index SparseGram<Scalar>::size(const Design& design, Index dense_width) {
  return words * height(design, dense_width) * design.slots();
}

template <class Scalar>
double SparseGram<Scalar>::cost(const Design& design, Index dense_width) {
  const double entries = design.entries_per_row();
  return 4 * words * entries * (static_cast<double>(in_vectors(dense_width)) + 4 * entries);
}

template <class Scalar>
void SparseGram<Scalar>::add(const Entries& entries, const PanelView& dense,
                             const double* weights) {
  const Index width = dense_height_, stride = sums_.rows(), to_low = stride / 2,
              first_level = first_level_;
  double* const sums = sums_.data();
  const Scratch scratch(lanes * width);
  for (Index i = 0; i < entries.rows(); ++i) {
    if (i % lanes == 0) copy_rows(dense, i, width, scratch.data());
    const double* const row = scratch.data() + i % lanes * width;
    const std::span<const std::int32_t> slots = entries.slots(i);
    const double* const values = entries.values(i);
    const double weight = weights ? weights[i] : 1;
    for (Index a = 0; a < std::ssize(slots); ++a) {
      const Index own = slots[a];
      const double factor = weight * values[a],
                   factor_low = words == 1 ? 0 : simd::product_error(weight, values[a], factor);
      const bool is_one = factor == 1 && factor_low == 0;
      double* const column = sums + own * stride;
      for (Index j = 0; j < width; j += lanes) {
        Vec high = simd::load(column + j);
        if constexpr (words == 1) {
          high = simd::multiply_add(simd::broadcast(factor), simd::load(row + j), high);
        } else {
          Vec low = simd::load(column + to_low + j);
          if (is_one)
            add_twofold(high, low, simd::load(row + j), -Vec{});
          else
            add_product(high, low, simd::broadcast(factor), simd::broadcast(factor_low),
                        simd::load(row + j));
          simd::store(column + to_low + j, low);
        }
        simd::store(column + j, high);
      }
      // A level's square is its sum, which the moments have from the column of ones.
      if (words == 2 && own >= first_level) continue;
      for (Index b = 0; b <= a; ++b) {
        const Index other = slots[b];
        double* const sum =
            sums + std::max(own, other) * stride + width + std::min({own, other, first_level});
        if constexpr (words == 1)
          *sum = simd::multiply_add(factor, values[b], *sum);
        else if (is_one)
          add_twofold(sum[0], sum[to_low], values[b], -0.0);
        else
          add_product(sum[0], sum[to_low], factor, factor_low, values[b]);
      }
    }
  }
}

template <class Scalar>
void SparseGram<Scalar>::add(SparseGram&& other) {
  if (sums_.size() == 0) return void(*this = std::move(other));
  const Index height = sums_.rows() / words;
  for (Index slot = 0; slot < other.sums_.columns(); ++slot) {
    double* __restrict const total = sums_.column(slot);
    const double* __restrict const part = other.sums_.column(slot);
    for (Index i = 0, end = std::min(height, dense_height_ + slot + 1); i < end; ++i) {
      if constexpr (words == 1)
        total[i] += part[i];
      else
        add_twofold(total[i], total[height + i], part[i], part[height + i]);
    }
  }
}

template class SparseGram<double>;
template class SparseGram<DoubleDouble>;

}  // namespace leastwise
