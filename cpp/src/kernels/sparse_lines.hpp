// Loops over the lines of a sparse matrix, written once for both index widths and value types.
#pragma once

#include "kernels/simd.hpp"
#include "leastwise/sparse.hpp"

namespace leastwise {

template <class Integer, class Value>
struct TypedLines {
  explicit TypedLines(const Lines& lines)
      : starts(static_cast<const Integer*>(lines.starts)),
        indices(static_cast<const Integer*>(lines.indices)),
        values(static_cast<const Value*>(lines.values)) {}

  /// Σ value · v[index] along line i.
  LEASTWISE_INLINE double dot(Index i, const double* v) const {
    // Several sums hide the latency of each.
    double sums[4] = {};
    Index k = starts[i];
    const Index end = starts[i + 1];
    for (; k + 4 <= end; k += 4) {
      LEASTWISE_UNROLL
      for (int s = 0; s < 4; ++s)
        sums[s] = simd::multiply_add(at(k + s), v[indices[k + s]], sums[s]);
    }
    for (; k < end; ++k) sums[0] = simd::multiply_add(at(k), v[indices[k]], sums[0]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  /// Adds `factor` times line i to `out`.
  LEASTWISE_INLINE void add_line(Index i, double factor, double* out) const {
    for (Index k = starts[i], end = starts[i + 1]; k < end; ++k)
      out[indices[k]] = simd::multiply_add(at(k), factor, out[indices[k]]);
  }

  LEASTWISE_INLINE double at(Index k) const { return values[k]; }

  const Integer* starts;
  const Integer* indices;
  const Value* values;
};

/// Calls `visit` with the `TypedLines` of lines that a `SparseMatrix` gave.
template <class Visit>
void visit_lines(const Lines& lines, const Visit& visit) {
  const bool narrow = lines.value_type == Type::float32;
  if (lines.index_type == Type::int32)
    narrow ? visit(TypedLines<std::int32_t, float>(lines))
           : visit(TypedLines<std::int32_t, double>(lines));
  else
    narrow ? visit(TypedLines<std::int64_t, float>(lines))
           : visit(TypedLines<std::int64_t, double>(lines));
}

/// Cuts lines into consecutive parts with about equally many entries, and many more than the
/// numbers that each part keeps: by default, as many as a line is long. The cuts do not depend on
/// the number of threads.
class LineParts {
 public:
  explicit LineParts(const Lines& lines) : LineParts(lines, lines.length) {}
  LineParts(const Lines& lines, Index result_size);

  Index count() const { return std::ssize(cuts_) - 1; }
  Index first(Index part) const { return cuts_[part]; }
  Index last(Index part) const { return cuts_[part + 1]; }

 private:
  std::vector<Index> cuts_;
};

/// Lines that own their arrays.
struct OwnedLines {
  OwnedLines() = default;
  /// Allocates the entries of lines with these starts.
  OwnedLines(const std::vector<Index>& starts, Index length);

  /// Calls `fill(indices, values)` with the arrays to write.
  template <class Fill>
  void write(const Fill& fill) {
    if (lines.index_type == Type::int32) return fill(narrow_.column(0), values_.data());
    fill(wide_.column(0), values_.data());
  }

  Lines lines;

 private:
  // The indices, and then the starts.
  Matrix<std::int32_t> narrow_;
  Matrix<std::int64_t> wide_;
  Matrix<double> values_;
};

}  // namespace leastwise
