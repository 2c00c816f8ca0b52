#include "leastwise/predict.hpp"

#include <atomic>

#include "kernels/design.hpp"
#include "kernels/double_double.hpp"
#include "kernels/factor_products.hpp"
#include "kernels/row_products.hpp"
#include "kernels/survey.hpp"
#include "linalg/products.hpp"

namespace leastwise {
namespace {

using simd::lanes;
using simd::Vec;

template <class T>
const T* values_of(const Column& column) {
  return static_cast<const T*>(column.data);
}

/// One response of columns of one type, several at a time, straight from memory.
template <class T, bool Contiguous>
void from_columns(const Table& x, const LinearFunction& h, Index first, Index rows,
                  double* __restrict out) {
  std::fill_n(out, rows, 0.0);
  const Index step = Contiguous ? 1 : x.columns[0].stride / Index{sizeof(T)};
  const auto add_columns = [&]<int Count>(Index j) {
    const T* columns[Count];
    double centers[Count], slopes[Count];
    for (int c = 0; c < Count; ++c) {
      columns[c] = Contiguous ? values_of<T>(x.columns[j + c]) + first
                              : values_of<T>(x.columns[j]) + first * step + c;
      centers[c] = h.center[j + c];
      slopes[c] = h.slopes[j + c];
    }
    for (Index i = 0; i < rows; ++i) {
      LEASTWISE_UNROLL
      for (int c = 0; c < Count; ++c)
        out[i] = simd::multiply_add(columns[c][i * step] - centers[c], slopes[c], out[i]);
    }
  };
  Index j = 0;
  if constexpr (Contiguous)
    for (; j + 8 <= x.width(); j += 8) add_columns.template operator()<8>(j);
  if (j + 4 <= x.width()) add_columns.template operator()<4>(std::exchange(j, j + 4));
  if (j + 2 <= x.width()) add_columns.template operator()<2>(std::exchange(j, j + 2));
  if (j < x.width()) add_columns.template operator()<1>(j);
}

/// One response of contiguous rows, at least `lanes` wide. Each lane works through its own
/// share of the rows, because several streams read memory faster than one.
template <class T>
void from_rows(const Table& x, const LinearFunction& h, Index first, Index rows, double* out) {
  const Index p = x.width(), stride = x.columns[0].stride / Index{sizeof(T)};
  // The last vector of a row overlaps the one before it, and has zero slopes where it does.
  Vec last_slopes = simd::load(h.slopes + p - lanes);
  for (Index k = 0; k < (lanes - p % lanes) % lanes; ++k) last_slopes[k] = 0;
  const auto multiply_rows = [&](Index top, Index spacing,
                                 int count) __attribute__((always_inline)) {
    const T* start = values_of<T>(x.columns[0]) + (first + top) * stride;
    Vec sums[lanes] = {};
    const auto add = [&](Index j, Vec slopes) __attribute__((always_inline)) {
      const Vec center = simd::load(h.center.data() + j);
      LEASTWISE_UNROLL
      for (int i = 0; i < count; ++i)
        sums[i] = simd::multiply_add(simd::load<T>(start + i * spacing * stride + j) - center,
                                     slopes, sums[i]);
    };
    for (Index j = 0; j + lanes < p; j += lanes) add(j, simd::load(h.slopes + j));
    add(p - lanes, last_slopes);
    const Vec totals = simd::sum_each(sums);
    LEASTWISE_UNROLL
    for (int i = 0; i < count; ++i) out[top + i * spacing] = totals[i];
  };
  // An odd share keeps the streams in different cache sets.
  const Index share = rows < lanes ? 0 : (rows / lanes - 1) | 1;
  for (Index i = 0; i < share; ++i) multiply_rows(i, share, lanes);
  for (Index i = share * lanes; i < rows; ++i) multiply_rows(i, 0, 1);
}

using DirectKernel = void (*)(const Table&, const LinearFunction&, Index, Index, double*);

template <class T>
DirectKernel direct_kernel_of(const Table& x, Type type) {
  const auto is_plain = [type](const Column& column) {
    return column.type == type && !column.byte_swapped && !column.codes && !column.sparse &&
           !column.effects &&
           (reinterpret_cast<std::uintptr_t>(column.data) | column.stride) % sizeof(T) == 0;
  };
  if (!std::all_of(x.columns.begin(), x.columns.end(), is_plain)) return nullptr;
  bool columns = true, rows = true;
  for (Index j = 0; j < x.width(); ++j) {
    columns &= x.columns[j].stride == sizeof(T);
    rows &= x.columns[j].stride == x.columns[0].stride &&
            values_of<T>(x.columns[j]) - values_of<T>(x.columns[0]) == j;
  }
  return columns              ? from_columns<T, true>
         : !rows              ? nullptr
         : x.width() >= lanes ? from_rows<T>
                              : from_columns<T, false>;
}

/// The kernel that needs no packing for this table, if there is one.
DirectKernel direct_kernel(const Table& x, Index responses) {
  const auto is_unusual = [](const Column& column) { return column.sparse || column.effects; };
  // Each panel builds a table of the levels' slopes, so they must be fewer than its rows.
  if (responses == 1 && x.width() < 4096 && std::ranges::any_of(x.columns, &Column::codes) &&
      std::ranges::none_of(x.columns, is_unusual))
    return multiply_with_factors;
  if (responses != 1 || x.selection) return nullptr;
  const DirectKernel kernel = direct_kernel_of<double>(x, Type::float64);
  return kernel ? kernel : direct_kernel_of<float>(x, Type::float32);
}

/// (x − center)·slopes for any table. Sparse columns are centred all at once.
class CentredProduct {
 public:
  CentredProduct(const Table& x, const LinearFunction& h)
      : design_(x, Layout(x), h.center),
        rows_(x.rows),
        dense_slopes_(design_.dense_width(), std::ssize(h.level)) {
    for (Index k = 0; k < dense_slopes_.columns(); ++k) {
      const double* slopes = h.slopes + k * h.slope_stride;
      for (Index i = 0; i < design_.dense_width(); ++i)
        dense_slopes_(i, k) = slopes[design_.dense()[i]];
      DoubleDouble at_center;
      for (const Index j : design_.sparse()) at_center += h.center[j] * slopes[j];
      at_center_.push_back(at_center.high);
      sparse_slopes_.push_back(design_.by_slot(slopes));
    }
  }

  Sweep sweep(Index least_chunk_rows) const {
    return design_.sweep(static_cast<double>(dense_slopes_.size()), 0, least_chunk_rows);
  }

  /// Writes a chunk's rows, and calls `finish(first, rows)` on each part of it.
  template <class Finish>
  void write(const Chunk& chunk, double* out, const Finish& finish) const {
    const Index p = design_.dense_width(), responses = dense_slopes_.columns();
    const Panel panel(chunk.panel_rows, p + responses);
    Entries entries;
    Lookahead ahead;
    chunk.for_each_panel([&](Index first, Index rows) {
      const PanelView view = panel.view(rows);
      design_.read(first, view, entries);
      chunk.look_ahead(design_.reader(), first, ahead);
      multiply(view.columns(0, p), dense_slopes_.data(), p, view.columns(p, responses), Shape::full,
               &ahead);
      for (Index k = 0; k < responses; ++k) {
        double* const values = out + k * rows_ + first;
        for (Index i = 0; i < rows; ++i) values[i] = view.column(p + k)[i] - at_center_[k];
        entries.add_times(sparse_slopes_[k].data(), values);
      }
      finish(first, rows);
    });
  }

 private:
  Design design_;
  Index rows_;
  Matrix<double> dense_slopes_;
  std::vector<std::vector<double>> sparse_slopes_;
  std::vector<double> at_center_;
};

/// The same straight from a sparse matrix that is the whole table, in either orientation. Returns
/// false for any other table, and where centring afterwards would cancel digits.
bool from_sparse_matrix(const Table& x, const LinearFunction& h, double* out) {
  const SparseMatrix* const matrix = x.width() > 0 ? x.columns[0].sparse : nullptr;
  if (!matrix || x.selection || x.width() != matrix->columns()) return false;
  for (Index j = 0; j < x.width(); ++j)
    if (x.columns[j].sparse != matrix || x.columns[j].level != j || x.columns[j].effects)
      return false;
  const SparseColumns columns(x, {});
  for (Index k = 0; k < std::ssize(h.level); ++k) {
    const double* const slopes = h.slopes + k * h.slope_stride;
    double* const values = out + k * x.rows;
    double terms = 0, size = 0;
    for (Index j = 0; j < x.width(); ++j) terms += std::abs(h.center[j] * slopes[j]);
    std::fill_n(values, x.rows, -dot(h.center.data(), slopes, x.width()));
    columns.add_times(slopes, values);
    for (Index i = 0; i < x.rows; ++i) size += std::abs(values[i]);
    if (!(terms * static_cast<double>(x.rows) <= 256 * size)) return false;
  }
  return true;
}

/// Runs `complete(response, first, rows, values)` on each part of the centred product, and returns
/// whether all results are finite.
template <class Complete>
bool evaluate(const Table& x, const LinearFunction& h, double* out, const Complete& complete) {
  const Index responses = std::ssize(h.level);
  std::atomic<bool> finite = true;
  const auto finish = [&](Index first, Index rows) {
    for (Index k = 0; k < responses; ++k) {
      double* values = out + k * x.rows + first;
      complete(k, first, rows, values);
      Index ordinary = 0;
      for (Index i = 0; i < rows; ++i) ordinary += std::abs(values[i]) < HUGE_VAL;
      if (ordinary < rows) finite = false;
    }
  };
  // Long runs of each column keep the hardware prefetcher going.
  const Index least_chunk_rows = std::min<Index>(4095, x.rows / 8);
  if (const DirectKernel direct = direct_kernel(x, responses)) {
    Sweep(x.rows, x.width(), static_cast<double>(x.width()), least_chunk_rows)
        .for_each([&](const Chunk& chunk) {
          Chunk{chunk.first, chunk.last, 4096}.for_each_panel([&](Index first, Index rows) {
            direct(x, h, first, rows, out + first);
            finish(first, rows);
          });
        });
  } else if (from_sparse_matrix(x, h, out)) {
    Chunk{0, x.rows, 4096}.for_each_panel(finish);
  } else {
    const CentredProduct product(x, h);
    product.sweep(least_chunk_rows).for_each([&](const Chunk& chunk) {
      product.write(chunk, out, finish);
    });
  }
  return finite;
}

}  // namespace

void predict(const Table& x, const LinearFunction& h, double* out, Gaps gaps) {
  const bool finite = evaluate(x, h, out, [&](Index k, Index, Index rows, double* values) {
    const double level = h.level[k];
    for (Index i = 0; i < rows; ++i) values[i] += level;
  });
  if (!finite) survey(x, gaps);
}

void residuals(const Dataset& data, const LinearFunction& h, double* out) {
  Table x = data.table;
  x.columns.resize(data.predictors());
  const bool finite = evaluate(x, h, out, [&](Index k, Index first, Index rows, double* values) {
    const Scratch y(padded(rows));
    read_column(x, data.table.columns[x.width() + k], first, rows, y.data());
    const double level = h.level[k];
    for (Index i = 0; i < rows; ++i) values[i] = (y.data()[i] - level) - values[i];
  });
  if (!finite) survey(data.table, Gaps::allow);
}

}  // namespace leastwise
