#include "kernels/factor_products.hpp"

#include "kernels/double_double.hpp"
#include "kernels/reader.hpp"

namespace leastwise {
namespace {

bool same_factor(const Column& left, const Column& right) {
  return left.codes == right.codes && left.data == right.data && left.stride == right.stride &&
         left.type == right.type && left.byte_swapped == right.byte_swapped;
}

/// Adds the dummy columns in [begin, end), times `values` if they have any.
void add_factor(const Table& x, const LinearFunction& h, Index begin, Index end, Index first,
                Index rows, const double* values, double* __restrict out) {
  std::int32_t highest = 0;
  for (Index j = begin; j < end; ++j) highest = std::max(highest, x.columns[j].level);
  // A gap's slope comes first, and last that of all the codes past the highest level.
  std::vector<double> table(highest + 3);
  table[0] = not_a_number;
  double* const slopes = table.data() + 1;
  double at_center = 0;
  for (Index j = begin; j < end; ++j) {
    if (x.columns[j].level >= 0) slopes[x.columns[j].level] += h.slopes[j];
    at_center += h.center[j] * h.slopes[j];
  }
  const std::int32_t* codes = x.columns[begin].codes;
  for (Index i = 0; i < rows; ++i) {
    const std::int32_t code = codes[x.selection ? x.selection[first + i] : first + i];
    out[i] += slopes[std::clamp(code, -1, highest + 1)] * (values ? values[i] : 1) - at_center;
  }
}

}  // namespace

void multiply_with_factors(const Table& x, const LinearFunction& h, Index first, Index rows,
                           double* __restrict out) {
  std::fill_n(out, rows, 0.0);
  const Scratch scratch(padded(rows));
  double* const values = scratch.data();
  for (Index j = 0, end = 1; j < x.width(); j = end++) {
    Column numbers = x.columns[j];
    const bool is_factor = std::exchange(numbers.codes, nullptr);
    if (numbers.data) read_column(x, numbers, first, rows, values);
    if (is_factor) {
      while (end < x.width() && same_factor(x.columns[j], x.columns[end])) ++end;
      add_factor(x, h, j, end, first, rows, numbers.data ? values : nullptr, out);
    } else {
      const double center = h.center[j], slope = h.slopes[j];
      for (Index i = 0; i < rows; ++i)
        out[i] = simd::multiply_add(values[i] - center, slope, out[i]);
    }
  }
}

}  // namespace leastwise
