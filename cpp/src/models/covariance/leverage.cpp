#include "models/covariance/non_zeros.hpp"
#include "models/covariance/whitener.hpp"
#include "models/selections.hpp"

namespace leastwise {
namespace {

void whitened_variances(const Table& x, const Whitening& whitening, const double* meat,
                        double* out) {
  const Whitener whitener(whitening);
  const Index width = whitener.width(), rank = whitener.rank();
  const Reader reader(x, whitening.center);
  Sweep(x.rows, width, whitener.cost() * (meat ? 3 : 1)).for_each([&](const Chunk& chunk) {
    const Panel panel(chunk.panel_rows, width + rank + 1);
    Lookahead ahead;
    chunk.for_each_panel([&](Index first, Index rows) {
      const PanelView view = panel.view(rows), z = view.columns(width, rank);
      read_with_bias(reader, first, view.columns(0, width));
      chunk.look_ahead(reader, first, ahead);
      whitener.apply(view.columns(0, width), z, &ahead);
      if (meat) multiply(z, meat, rank, view.columns(0, rank));
      row_dots(z, meat ? view.columns(0, rank) : z, view.column(width + rank));
      std::copy_n(view.column(width + rank), rows, out + first);
    });
  });
}

}  // namespace

void row_variances(const Table& x, const Whitening& whitening, const double* meat, double* out) {
  if (whitening.rank() == 0) return void(std::fill_n(out, x.rows, NAN));
  if (!suits_non_zeros(x)) return whitened_variances(x, whitening, meat, out);
  const std::vector<Index> doubtful = variances_from_non_zeros(x, whitening, meat, out);
  if (doubtful.empty()) return;
  std::vector<Index> stored;
  for (const Index i : doubtful) stored.push_back(stored_row(x, i));
  std::vector<double> again(stored.size());
  whitened_variances({std::ssize(stored), x.columns, stored.data()}, whitening, meat, again.data());
  for (std::size_t k = 0; k < again.size(); ++k) out[doubtful[k]] = again[k];
}

}  // namespace leastwise
