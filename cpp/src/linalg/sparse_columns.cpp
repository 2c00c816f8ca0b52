// Each product is a sum along the stored lines or a sum across them, so either orientation is read
// where it lies.
#include <numeric>

#include "kernels/design.hpp"
#include "linalg/products.hpp"

namespace leastwise {
namespace {

/// Runs `add(part, sums)` on each part of the lines with `size` sums of its own, and adds them to
/// `out`.
template <class Add>
void sum_across(const Lines& lines, Index size, double* out, const Add& add) {
  const LineParts parts(lines);
  if (parts.count() == 1) return add(0, lines.count, out);
  const Index stride = padded(size);
  const Scratch sums((parts.count() - 1) * stride);
  parallel_for(parts.count(), [&](Index part) {
    double* const own = part == 0 ? out : sums.data() + (part - 1) * stride;
    if (part > 0) std::fill_n(own, size, 0.0);
    add(parts.first(part), parts.last(part), own);
  });
  for (Index part = 1; part < parts.count(); ++part)
    for (Index j = 0; j < size; ++j) out[j] += sums.data()[(part - 1) * stride + j];
}

void multiply(const Lines& lines, bool along, const double* v, double* out) {
  visit_lines(lines, [&](const auto typed) {
    if (!along)
      return sum_across(lines, lines.length, out, [=](Index first, Index last, double* sums) {
        for (Index i = first; i < last; ++i) typed.add_line(i, v[i], sums);
      });
    const LineParts parts(lines, 0);
    parallel_for(parts.count(), [&](Index part) {
      for (Index i = parts.first(part), last = parts.last(part); i < last; ++i)
        out[i] += typed.dot(i, v);
    });
  });
}

OwnedLines pack(const Design& design) {
  const Sweep sweep = design.sweep(0);
  const auto for_each_row = [&](const auto& visit) {
    sweep.for_each([&](const Chunk& chunk) {
      Entries entries;
      chunk.for_each_panel([&](Index first, Index rows) {
        design.read(first, {nullptr, 0, rows, 0}, entries);
        for (Index i = 0; i < entries.rows(); ++i)
          visit(first + i, entries.slots(i), entries.values(i));
      });
    });
  };
  std::vector<Index> starts(design.rows() + 1);
  for_each_row([&](Index i, auto slots, const double*) { starts[i + 1] = std::ssize(slots); });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  OwnedLines packed(starts, design.slots());
  packed.write([&](auto* indices, double* values) {
    for_each_row([&](Index i, auto slots, const double* from) {
      std::ranges::copy(slots, indices + starts[i]);
      std::copy_n(from, slots.size(), values + starts[i]);
    });
  });
  return packed;
}

}  // namespace

SparseColumns::SparseColumns(const Table& x, const std::vector<std::uint8_t>& left_out)
    : places_(x.width(), -1) {
  const auto is_wanted = [&](Index j) {
    return (x.columns[j].sparse || (x.columns[j].codes && x.columns[j].level >= 0)) &&
           !x.columns[j].effects && (left_out.empty() || !left_out[j]);
  };
  Index next = 0;
  bool is_whole = !x.selection;
  for (Index j = 0; j < x.width() && is_whole; ++j) {
    const Column& column = x.columns[j];
    if (!borrowed_) borrowed_ = column.sparse;
    if (column.sparse || is_wanted(j))
      is_whole = column.sparse && column.sparse == borrowed_ && column.level == next++;
    if (is_wanted(j)) places_[j] = column.level;
  }
  if (is_whole && borrowed_ && next == borrowed_->columns() && x.rows == borrowed_->rows()) return;

  Table wanted{x.rows, {}, x.selection};
  for (Index j = 0; j < x.width(); ++j) {
    places_[j] = is_wanted(j) ? static_cast<std::int32_t>(wanted.width()) : -1;
    if (is_wanted(j)) wanted.columns.push_back(x.columns[j]);
  }
  Layout layout;
  layout.sparse.assign(wanted.width(), true);
  lines_ = pack(Design(wanted, layout));
  packed_.emplace(SparseMatrix::Order::by_rows, lines_.lines);
}

void SparseColumns::add_times(const double* v, double* out) const {
  multiply(matrix().stored(), matrix().order() == SparseMatrix::Order::by_rows, v, out);
}

void SparseColumns::add_cross(const double* v, double* out) const {
  multiply(matrix().stored(), matrix().order() == SparseMatrix::Order::by_columns, v, out);
}

Matrix<double> SparseColumns::power_sums(const double* weights) const {
  const Lines& lines = matrix().stored();
  Matrix<double> sums(2, matrix().columns());
  visit_lines(lines, [&](const auto typed) {
    const auto add = [=](Index k, double weight, double* pair) {
      const double term = weight * typed.at(k);
      pair[0] += term;
      pair[1] += term * typed.at(k);
    };
    if (matrix().order() == SparseMatrix::Order::by_rows)
      return sum_across(lines, sums.size(), sums.data(), [=](Index first, Index last, double* own) {
        for (Index i = first; i < last; ++i)
          for (Index k = typed.starts[i], end = typed.starts[i + 1]; k < end; ++k)
            add(k, weights[i], own + 2 * Index{typed.indices[k]});
      });
    const LineParts parts(lines, 0);
    parallel_for(parts.count(), [&](Index part) {
      for (Index j = parts.first(part), last = parts.last(part); j < last; ++j) {
        double pair[2] = {};
        for (Index k = typed.starts[j], end = typed.starts[j + 1]; k < end; ++k)
          add(k, weights[typed.indices[k]], pair);
        std::copy_n(pair, 2, sums.column(j));
      }
    });
  });
  return sums;
}

void SparseColumns::add_gram_times(const double* v, const double* weights, double* rows,
                                   double* out) const {
  if (matrix().order() == SparseMatrix::Order::by_columns) {
    add_times(v, rows);
    for (Index i = 0; i < matrix().rows(); ++i) rows[i] *= weights[i];
    return add_cross(rows, out);
  }
  visit_lines(matrix().stored(), [&](const auto typed) {
    sum_across(matrix().stored(), matrix().columns(), out,
               [=](Index first, Index last, double* sums) {
                 for (Index i = first; i < last; ++i) {
                   rows[i] = weights[i] == 0 ? 0 : weights[i] * (rows[i] + typed.dot(i, v));
                   if (rows[i] != 0) typed.add_line(i, rows[i], sums);
                 }
               });
  });
}

}  // namespace leastwise
