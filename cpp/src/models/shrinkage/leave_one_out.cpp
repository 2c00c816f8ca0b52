// A row's residual in the fit to all other rows is its own residual over 1 − leverage.
#include "kernels/double_double.hpp"
#include "kernels/row_products.hpp"
#include "kernels/sweep.hpp"
#include "leastwise/ridge.hpp"
#include "models/matrix_sums.hpp"

namespace leastwise {
namespace {

using simd::lanes;
using simd::Vec;

/// Below this, 1 − leverage is rounding error.
constexpr double least_slack = 1e-13;

/// Overwrites `y` with the residuals of least squares, and writes each row's 1 − leverage. Both are
/// exactly zero in a row that it interpolates.
void anchor(double* y, const double* shares, const double* fitted, const double* spread,
            double bias, Index rows, double* slacks) {
  for (Index i = 0; i < padded(rows); i += lanes) {
    const Vec slack = 1 - simd::load(shares + i) * (bias + simd::load(spread + i));
    simd::store(y + i, slack > least_slack ? simd::load(y + i) - simd::load(fitted + i) : Vec{});
    simd::store(slacks + i, slack > least_slack ? slack : Vec{});
  }
}

/// Adds one penalty's Σ share · e² and Σ share · e⁴ to `sums`.
void add_errors(const double* residuals, const double* slacks, const double* shares,
                const double* fitted, const double* spread, Index rows, double* sums) {
  Vec squares{}, fourths{};
  for (Index i = 0; i < padded(rows); i += lanes) {
    const Vec share = simd::load(shares + i);
    const Vec slack = simd::load(slacks + i) + share * simd::load(spread + i);
    const Vec error = (simd::load(residuals + i) + simd::load(fitted + i)) / slack;
    const Vec square = slack > 0 ? error * error : simd::broadcast(HUGE_VAL);
    squares += share * square;
    fourths = simd::multiply_add(share * square, square, fourths);
  }
  sums[0] += simd::sum(squares);
  sums[1] += simd::sum(fourths);
}

}  // namespace

Matrix<double> leave_one_out(const Dataset& data, const Smoothers& smoothers) {
  constexpr Index strip = 12, longest_panel = 128;
  const Index p = data.predictors(), rank = smoothers.rank, count = smoothers.count;
  const Reader reader(data.table, smoothers.center);
  const double inverse_root = 1 / smoothers.root_weight, inverse_unit = 1 / smoothers.unit;

  const auto sum_chunk = [&](const Chunk& chunk) {
    Matrix<double> sums(2, count - 1);
    const Chunk cut{chunk.first, chunk.last,
                    std::min<Index>(chunk.panel_rows, p > 200 ? 64 : longest_panel)};
    const Panel panel(cut.panel_rows, p + 3 + 2 * rank + 2 * strip);
    Lookahead ahead;
    cut.for_each_panel([&](Index first, Index rows) {
      check_interrupt();
      const PanelView view = panel.view(rows), scores = view.columns(p + 2, rank),
                      squares = view.columns(p + 2 + rank, rank);
      double *y = view.column(p), *shares = view.column(p + 1),
             *slacks = view.column(view.width - 1);
      reader.read(first, view);
      cut.look_ahead(reader, first, ahead);
      if (data.weights)
        read_column(data.table, *data.weights, first, rows, shares);
      else
        fill_column(view, p + 1);
      for (Index i = 0; i < padded(rows); ++i) {
        shares[i] = shares[i] * inverse_root * inverse_root;
        y[i] *= inverse_unit;
      }
      multiply(view.columns(0, p), smoothers.directions, p, scores, Shape::full, &ahead);
      for (Index j = 0; j < rank; ++j)
        for (Index i = 0; i < padded(rows); i += lanes) {
          const Vec score = simd::load(scores.column(j) + i);
          simd::store(squares.column(j) + i, score * score);
        }
      for (Index k = 0; k < count; k += strip) {
        const Index width = std::min(strip, count - k);
        const PanelView fitted = view.columns(p + 2 + 2 * rank, width),
                        spread = view.columns(p + 2 + 2 * rank + strip, width);
        multiply(scores, smoothers.coefficients + k * rank, rank, fitted);
        multiply(squares, smoothers.filters + k * rank, rank, spread);
        if (k == 0)
          anchor(y, shares, fitted.column(0), spread.column(0), smoothers.intercept, rows, slacks);
        for (Index j = k == 0; j < width; ++j)
          add_errors(y, slacks, shares, fitted.column(j), spread.column(j), rows,
                     sums.column(k + j - 1));
      }
    });
    return sums;
  };

  Matrix<double> total(2, count - 1);
  Sweep(data.rows(), p + 1, static_cast<double>(rank * (p + 2 * count) + 20 * count))
      .reduce(sum_chunk, [&](const Matrix<double>& sums) { add_to(total, sums); });
  return total;
}

}  // namespace leastwise
