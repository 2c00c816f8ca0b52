#include "models/covariance/non_zeros.hpp"

#include <string>

#include "kernels/design.hpp"
#include "kernels/double_double.hpp"
#include "leastwise/sparse.hpp"
#include "linalg/dense.hpp"
#include "models/matrix_sums.hpp"
#include "models/reweighted/design.hpp"

namespace leastwise {
namespace {

using Vector = std::vector<double>;

/// The most by which the terms of a sum may exceed it.
constexpr double most_cancellation = 1000;

/// z = mapᵀ · [1, (x − center) · scale], with scales that bring the rows of the map near 1.
struct ScaledMap {
  explicit ScaledMap(const Whitening& whitening)
      : map(1 + std::ssize(whitening.center), whitening.rank()), scale(whitening.center.size()) {
    const Index p = std::ssize(scale);
    const auto slopes = [&](Index k) { return whitening.root + (k + 1) * whitening.terms - p; };
    for (Index k = 0; k < map.columns(); ++k)
      for (Index j = 0; j < p; ++j) scale[j] = std::max(scale[j], std::abs(slopes(k)[j]));
    for (double& size : scale) size = size > 0 ? 1 / unit_scale(size) : 1;
    for_each_column(map.columns(), [&](Index k) {
      map(0, k) = whitening.center_root[k];
      for (Index j = 0; j < p; ++j) map(1 + j, k) = slopes(k)[j] / scale[j];
    });
  }

  Matrix<double> map;
  Vector scale;
};

Matrix<double> transposed(const Matrix<double>& a) {
  Matrix<double> result(a.columns(), a.rows());
  parallel_ranges(a.rows(), 64, [&](Index first, Index last) {
    for (Index j = 0; j < a.columns(); ++j)
      for (Index i = first; i < last; ++i) result(j, i) = a(i, j);
  });
  return result;
}

/// a · b on all threads, or only its lower triangle. It skips the zeros at either end of b's
/// columns, of which a triangular root has many.
Matrix<double> product(Block<const double> a, const Matrix<double>& b, bool lower = false) {
  Matrix<double> result(a.rows, b.columns());
  parallel_ranges(b.columns(), 128, [&](Index left, Index right) {
    check_interrupt();
    Index first = b.rows(), last = 0;
    for (Index j = left; j < right; ++j)
      for (Index i = 0; i < b.rows(); ++i)
        if (b(i, j) != 0) first = std::min(first, i), last = std::max(last, i + 1);
    const Index top = lower ? left : 0;
    if (first < last)
      add_product(whole(result).part(top, left, a.rows - top, right - left), 1,
                  a.part(top, first, a.rows - top, last - first),
                  whole(b).part(first, left, last - first, right - left));
  });
  return result;
}

/// mapᵀ · middle · map, where a null `middle` is the identity.
Matrix<double> congruence(const Matrix<double>& map, const double* middle) {
  const Index size = map.rows();
  const Matrix<double> left = transposed(middle ? product({middle, size, size, size}, map) : map);
  return symmetric(product(whole(left), map, true));
}

}  // namespace

bool suits_non_zeros(const Table& x) {
  if (x.width() < 64 || x.rows < 2 * x.width() || 2 * count_sparse(x) < x.width()) return false;
  return 2 * std::ranges::count(Layout(x).sparse, true) >= x.width();
}

std::optional<Matrix<double>> meat_from_non_zeros(const Table& x, const Whitening& whitening,
                                                  const double* factors) {
  const auto [map, scale] = ScaledMap(whitening);
  Basis basis{true, x.width(), {}, {whitening.center.begin(), whitening.center.end()}, scale, {}};
  for (Index j = 0; j < x.width(); ++j) basis.kept.push_back(j);
  constexpr double unused = 0;
  Dataset data{x, 1, {}};
  data.table.columns.push_back({&unused, 0});
  const auto weigh = [&](const reweighted::Batch& batch) {
    for (Index i = 0; i < padded(batch.z.rows); ++i) {
      batch.score[i] = 0;
      batch.curvature[i] =
          i < batch.z.rows ? factors[batch.first + i] * factors[batch.first + i] : 0;
    }
    return 0.0;
  };
  const Matrix<double> gram = symmetric(reweighted::Design(data, basis)
                                            .by_non_zeros()
                                            .accumulate(Vector(basis.rank()), {true}, weigh)
                                            .curvature.dense());
  Matrix<double> meat = congruence(map, gram.data());
  Vector squares(map.rows());
  for (Index j = 0; j < map.rows(); ++j) squares[j] = gram(j, j);
  double terms = 0, trace = 0;
  for (Index k = 0; k < map.columns(); ++k) {
    trace += meat(k, k);
    double own = 0;
    for (Index j = 0; j < map.rows(); ++j) own += squares[j] * map(j, k) * map(j, k);
    // A variance far below the others must keep some digits of its own.
    if (own > 1e8 * meat(k, k)) return {};
    terms += own;
  }
  if (!(terms <= most_cancellation * trace)) return {};
  return meat;
}

std::vector<Index> variances_from_non_zeros(const Table& x, const Whitening& whitening,
                                            const double* meat, double* out) {
  ScaledMap scaled(whitening);
  Matrix<double>& map = scaled.map;
  Vector shift(x.width());
  for (Index j = 0; j < x.width(); ++j) shift[j] = whitening.center[j] * scaled.scale[j];
  const Design design(x, Layout(x), shift, scaled.scale);
  for (Index k = 0; k < map.columns(); ++k)
    for (const Index j : design.sparse()) map(0, k) -= shift[j] * map(1 + j, k);
  const Matrix<double> covariance = congruence(transposed(map), meat);

  const double width = static_cast<double>(design.dense_width()) + design.entries_per_row();
  std::vector<Index> doubtful;
  design.sweep(4 * width * width)
      .reduce(
          [&](const Chunk& chunk) {
            const Panel panel(chunk.panel_rows, design.dense_width());
            Entries entries;
            std::vector<Index> found, terms{0};
            for (const Index j : design.dense()) terms.push_back(1 + j);
            const Index dense = std::ssize(terms);
            Vector values(dense, 1.0);
            chunk.for_each_panel([&](Index first, Index rows) {
              const PanelView view = panel.view(rows);
              design.read(first, view, entries);
              for (Index i = 0; i < rows; ++i) {
                terms.resize(dense);
                values.resize(dense);
                for (Index k = 1; k < dense; ++k) values[k] = view.column(k - 1)[i];
                for (const Index slot : entries.slots(i))
                  terms.push_back(1 + design.sparse()[slot]);
                values.insert(values.end(), entries.values(i),
                              entries.values(i) + entries.slots(i).size());
                double sum = 0, size = 0;
                for (std::size_t a = 0; a < terms.size(); ++a) {
                  const double* const column = covariance.column(terms[a]);
                  double cross = 0;
                  for (std::size_t b = 0; b < a; ++b) cross += column[terms[b]] * values[b];
                  const double own = column[terms[a]] * values[a];
                  sum += values[a] * (2 * cross + own);
                  size += std::abs(values[a] * own);
                }
                out[first + i] = sum;
                if (!(size <= most_cancellation * sum)) found.push_back(first + i);
              }
            });
            return found;
          },
          [&](const std::vector<Index>& found) {
            doubtful.insert(doubtful.end(), found.begin(), found.end());
          });
  return doubtful;
}

Matrix<double> cluster_sums_from_non_zeros(const Table& x, std::span<const double> center,
                                           const double* scores, const std::int32_t* clusters,
                                           Index count) {
  require_memory(8.0 * static_cast<double>(padded(1 + x.width()) * count),
                 "the sums of " + std::to_string(count) + " clusters");
  Matrix<double> sums(padded(1 + x.width()), count);
  const Design design(x, Layout(x), center);
  const Chunk all{0, x.rows, 256};
  const Panel panel(all.panel_rows, design.dense_width());
  Entries entries;
  all.for_each_panel([&](Index first, Index rows) {
    check_interrupt();
    const PanelView view = panel.view(rows);
    design.read(first, view, entries);
    for (Index i = 0; i < rows; ++i) {
      if (clusters[first + i] < 0) continue;
      double* const own = sums.column(clusters[first + i]);
      const double score = scores[first + i];
      own[0] += score;
      for (Index k = 0; k < view.width; ++k)
        own[1 + design.dense()[k]] += score * view.column(k)[i];
      for (const double* value = entries.values(i); const Index slot : entries.slots(i))
        own[1 + design.sparse()[slot]] += score * *value++;
    }
  });
  for_each_column(sums.columns(), [&](Index g) {
    for (const Index j : design.sparse()) sums(1 + j, g) -= center[j] * sums(0, g);
  });
  return sums;
}

}  // namespace leastwise
