// HC0 to HC3 (White 1980; MacKinnon and White 1985).
#include "kernels/gram.hpp"
#include "models/covariance/non_zeros.hpp"
#include "models/covariance/whitener.hpp"

namespace leastwise {
namespace {

/// Closer to 1 than this, a leverage and the residual that goes with it are mostly rounding.
constexpr double least_slack = 1e-10;

/// Turns each row's zᵀz into the factor by which its z enters the Gram.
void leverage_factors(const double* scores, const RowMeatOptions& options, Index first, Index rows,
                      double* __restrict values) {
  const double* weights = options.weights ? options.weights + first : nullptr;
  const bool squared = options.leverage_power == 2;
  for (Index i = 0; i < rows; ++i) {
    const double weight = weights ? weights[i] : 1, slack = 1 - weight * values[i];
    values[i] = slack < least_slack ? std::sqrt(weight)
                                    : scores[first + i] / (squared ? slack : std::sqrt(slack));
  }
}

}  // namespace

Matrix<double> row_meat(const Table& x, const Whitening& whitening, const double* scores,
                        const RowMeatOptions& options) {
  if (whitening.rank() > 0 && suits_non_zeros(x)) {
    std::vector<double> factors(scores, scores + x.rows);
    if (options.leverage_power > 0) {
      row_variances(x, whitening, nullptr, factors.data());
      leverage_factors(scores, options, 0, x.rows, factors.data());
    }
    for (Index i = 0; options.frequency && i < x.rows; ++i)
      factors[i] *= std::sqrt(options.frequency[i]);
    if (auto meat = meat_from_non_zeros(x, whitening, factors.data())) return std::move(*meat);
  }
  const Whitener whitener(whitening);
  const Index width = whitener.width(), rank = whitener.rank();
  const Reader reader(x, whitening.center);
  const Sweep sweep(x.rows, width, 2 * whitener.cost(), 8 * width);
  return sum_meat(sweep, rank, [&](const Chunk& chunk, Matrix<double>& meat) {
    const Panel panel(chunk.panel_rows, width + rank + 1);
    Lookahead ahead;
    chunk.for_each_panel([&](Index first, Index rows) {
      const PanelView view = panel.view(rows), z = view.columns(width, rank);
      double* factors = view.column(width + rank);
      read_with_bias(reader, first, view.columns(0, width));
      whitener.apply(view.columns(0, width), z);
      if (options.leverage_power > 0) {
        row_dots(z, z, factors);
        leverage_factors(scores, options, first, rows, factors);
      } else {
        fill_column(view, width + rank, scores + first);
      }
      if (options.frequency)
        for (Index i = 0; i < rows; ++i) factors[i] *= std::sqrt(options.frequency[first + i]);
      scale_rows(z, factors);
      chunk.look_ahead(reader, first, ahead);
      add_gram(z, meat, &ahead);
    });
  });
}

}  // namespace leastwise
