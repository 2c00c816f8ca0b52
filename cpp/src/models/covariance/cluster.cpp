// Cluster-robust covariances (Liang and Zeger 1986). Whitening is linear, so it is done once for
// each cluster instead of once for each row.
#include "kernels/gram.hpp"
#include "kernels/level_sums.hpp"
#include "models/covariance/non_zeros.hpp"
#include "models/covariance/whitener.hpp"
#include "models/selections.hpp"

namespace leastwise {

Matrix<double> cluster_sums(const Table& x, std::span<const double> center, const double* scores,
                            const std::int32_t* clusters, Index count) {
  if (suits_non_zeros(x)) return cluster_sums_from_non_zeros(x, center, scores, clusters, count);
  const Reader reader(x, center);
  const CodedFactor factor{clusters, count};
  return sum_by_level({x.rows, {}}, {&factor, 1}, 1 + x.width(), reader,
                      [&](Index first, const PanelView& panel, double*) {
                        read_with_bias(reader, first, panel, scores + first);
                      });
}

Matrix<double> cluster_meat(const Matrix<double>& sums, const Whitening& whitening) {
  const Whitener whitener(whitening);
  const Index width = whitener.width(), rank = whitener.rank();
  Table table = Table::row_major(sums.data(), sums.columns(), sums.rows());
  table.columns.resize(width);
  const Reader reader(table);
  const Sweep sweep(table.rows, width, 2 * whitener.cost(), 8 * width);
  return sum_meat(sweep, rank, [&](const Chunk& chunk, Matrix<double>& meat) {
    const Panel panel(chunk.panel_rows, width + rank);
    chunk.for_each_panel([&](Index first, Index rows) {
      const PanelView view = panel.view(rows);
      reader.read(first, view);
      whitener.apply(view.columns(0, width), view.columns(width, rank));
      add_gram(view.columns(width, rank), meat);
    });
  });
}

Matrix<double> cluster_meat(const Table& x, const Whitening& whitening, const double* scores,
                            const std::int32_t* clusters, Index count) {
  if (2 * count <= x.rows)
    return cluster_meat(cluster_sums(x, whitening.center, scores, clusters, count), whitening);
  if (count == x.rows) return row_meat(x, whitening, scores);

  std::vector<Index> sizes(count), lone_rows;
  for (Index i = 0; i < x.rows; ++i) ++sizes[clusters[i]];
  std::vector<std::int32_t> places(count), shared(x.rows);
  std::int32_t shared_count = 0;
  for (Index g = 0; g < count; ++g) places[g] = sizes[g] > 1 ? shared_count++ : -1;
  std::vector<double> lone_scores;
  for (Index i = 0; i < x.rows; ++i) {
    if ((shared[i] = places[clusters[i]]) >= 0) continue;
    lone_rows.push_back(stored_row(x, i));
    lone_scores.push_back(scores[i]);
  }
  Matrix<double> meat = cluster_meat(
      cluster_sums(x, whitening.center, scores, shared.data(), shared_count), whitening);
  const Matrix<double> lone =
      row_meat({std::ssize(lone_rows), x.columns, lone_rows.data()}, whitening, lone_scores.data());
  add_to(meat, lone);
  return meat;
}

}  // namespace leastwise
