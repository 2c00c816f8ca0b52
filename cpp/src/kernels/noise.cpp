#include "kernels/noise.hpp"

#include <atomic>
#include <cmath>

#include "kernels/reader.hpp"
#include "leastwise/sparse.hpp"
#include "runtime/parallel.hpp"

namespace leastwise {
namespace {

bool is_narrow(Type type) { return type == Type::float32 || type == Type::float16; }

/// Whether x is a whole number below which the type holds every other.
bool is_exact(double x, Type type) {
  const double size = std::abs(x), limit = type == Type::float16 ? 0x1p11 : 0x1p24;
  return (size <= limit) & ((size + 0x1p52) - 0x1p52 == size);
}

/// Marks the columns that are not exact in some row from `begin` to `end`.
std::vector<std::atomic<bool>> find_rounded(const Table& table, Index begin, Index end) {
  constexpr Index panel_rows = 128, panel_width = 32, task_rows = 1 << 13;
  std::vector<std::atomic<bool>> rounded(table.width());
  const Reader reader(table);
  parallel_ranges(end - begin, task_rows, [&](Index first, Index last) {
    const Panel panel(std::min(panel_rows, last - first), table.width());
    for (Index row = first; row < last; row += panel_rows) {
      const PanelView view = panel.view(std::min(panel_rows, last - row));
      for (Index j = 0; j < view.width; ++j) {
        if (j % panel_width == 0)
          reader.read_columns(begin + row, view, nullptr, j, std::min(view.width, j + panel_width));
        const double* values = view.column(j);
        const Type type = table.columns[j].type;
        Index exact = 0;
        for (Index i = 0; i < view.rows; ++i) exact += is_exact(values[i], type);
        if (exact < view.rows && !rounded[j]) rounded[j] = true;
      }
    }
  });
  return rounded;
}

std::vector<bool> find_rounded(const SparseMatrix& matrix) {
  const Lines& lines = matrix.stored();
  const auto integer = [&](const void* array, Index k) -> Index {
    if (lines.index_type == Type::int64) return static_cast<const std::int64_t*>(array)[k];
    return static_cast<const std::int32_t*>(array)[k];
  };
  const bool by_rows = matrix.order() == SparseMatrix::Order::by_rows;
  std::vector<bool> rounded(matrix.columns());
  for (Index line = 0; line < lines.count; ++line)
    for (Index k = integer(lines.starts, line); k < integer(lines.starts, line + 1); ++k) {
      const double x = lines.value_type == Type::float32
                           ? static_cast<const float*>(lines.values)[k]
                           : static_cast<const double*>(lines.values)[k];
      if (!is_exact(x, matrix.type())) rounded[by_rows ? integer(lines.indices, k) : line] = true;
    }
  return rounded;
}

}  // namespace

std::vector<double> column_noise(const Table& table) {
  std::vector<double> noise(table.width(), input_noise(Type::float64));
  const auto mark_rounded = [&](Index j) { noise[j] = input_noise(table.columns[j].type); };
  // The dummies of a factor share the values that they multiply, which are read once.
  const auto shares_values = [&](Index j) {
    return j > 0 && table.columns[j].codes && table.columns[j - 1].codes &&
           table.columns[j].data == table.columns[j - 1].data;
  };
  std::vector<Index> open;
  const SparseMatrix* matrix = nullptr;
  std::vector<bool> in_matrix;
  for (Index j = 0; j < table.width(); ++j) {
    const Column& column = table.columns[j];
    if (!is_narrow(column.type) || shares_values(j)) continue;
    if (!column.sparse) {
      open.push_back(j);
      continue;
    }
    if (matrix != column.sparse) in_matrix = find_rounded(*(matrix = column.sparse));
    if (in_matrix[column.level]) mark_rounded(j);
  }
  // Nearly every column of fractions shows one at once, so the stages grow.
  for (Index begin = 0, end = 8; begin < table.rows && !open.empty(); begin = end, end *= 32) {
    Table stored{table.rows, {}, table.selection};
    for (const Index j : open) {
      const Column& column = table.columns[j];
      stored.columns.push_back({column.data, column.stride, column.type, column.byte_swapped});
    }
    const auto rounded = find_rounded(stored, begin, std::min(end, table.rows));
    Index kept = 0;
    for (Index k = 0; k < stored.width(); ++k) {
      if (rounded[k]) mark_rounded(open[k]);
      if (!rounded[k]) open[kept++] = open[k];
    }
    open.resize(kept);
  }
  for (Index j = 0; j < table.width(); ++j)
    if (shares_values(j)) noise[j] = noise[j - 1];
  return noise;
}

}  // namespace leastwise
