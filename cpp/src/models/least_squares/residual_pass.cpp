#include "models/least_squares/residual_pass.hpp"

#include "kernels/design.hpp"
#include "kernels/double_double.hpp"
#include "leastwise/cross_validation.hpp"
#include "models/matrix_sums.hpp"

namespace leastwise {
namespace {

using simd::lanes;
using simd::Vec;

/// Overwrites `y` with its residuals. `low` is working space of the same length.
void subtract_model(const Design& design, const PanelView x, const Entries& entries,
                    const ResidualModel& model, double* y, double* low, Lookahead& ahead) {
  const Index rows = padded(x.rows);
  const auto add = [=](Index i, Vec term, Vec term_error) {
    const Vec before = simd::load(y + i), sum = before + term;
    simd::store(y + i, sum);
    simd::store(low + i, simd::load(low + i) + (simd::sum_error(before, term, sum) + term_error));
  };
  std::fill_n(low, rows, 0.0);
  for (Index i = 0; i < rows; i += lanes)
    add(i, simd::broadcast(-model.bias.high), simd::broadcast(-model.bias.low));
  ahead.spread_over(x.width);
  for (Index j = 0; j < x.width; ++j) {
    const Lookahead::Streams streams = ahead.take();
    const Vec slope = simd::broadcast(-model.slopes[design.dense()[j]]);
    for (Index i = 0; i < rows; i += lanes) {
      if (i % panel_step == 0) streams.fetch(i);
      const Vec value = simd::load(x.column(j) + i), product = value * slope;
      add(i, product, simd::product_error(value, slope, product));
    }
  }
  entries.for_each([&](Index i, Index slot, double value) {
    const double slope = -model.slopes[design.sparse()[slot]], product = value * slope,
                 before = std::exchange(y[i], y[i] + product);
    low[i] += simd::sum_error(before, product, y[i]) + simd::product_error(value, slope, product);
  });
  for (Index i = 0; i < rows; ++i) y[i] = i < x.rows ? y[i] + low[i] : 0;
}

/// Σ (value − center) · factor. Only the terms round: the sum is compensated.
DoubleDouble centred_dot(const double* values, double center, const double* factors, Index rows) {
  Vec sum{}, carry{};
  const auto term = [=](Index i) {
    return (simd::load(values + i) - center) * simd::load(factors + i);
  };
  const auto add = [&](Vec more) {
    const Vec next = sum + more;
    carry += simd::sum_error(sum, more, next);
    sum = next;
  };
  Index i = 0;
  for (; i + 4 * lanes <= rows; i += 4 * lanes)
    add((term(i) + term(i + lanes)) + (term(i + 2 * lanes) + term(i + 3 * lanes)));
  for (; i < rows; i += lanes) add(term(i));
  return {simd::sum(sum), simd::sum(carry)};
}

void add_residual_sums(const Dataset& data, std::span<const double> scale, double weight_scale,
                       std::span<const double> center, std::span<const ResidualModel> models,
                       Matrix<DoubleDouble>& total) {
  const Index p = data.predictors();
  const Design design(data.table, Layout(data.table, p), {}, scale);
  const Index width = design.dense_width(), dense = width - data.responses;
  design
      .sweep(static_cast<double>(12 * dense * data.responses), 2 * design.slots() * data.responses)
      .reduce(
          [&](const Chunk& chunk) {
            Matrix<DoubleDouble> sums(p + 2, data.responses);
            const Index panel_rows =
                std::min(chunk.panel_rows, std::max<Index>(64, padded((48 << 10) / width)));
            const Chunk cut{chunk.first, chunk.last, panel_rows};
            const Panel panel(panel_rows, width + 2);
            Entries entries;
            Lookahead ahead;
            cut.for_each_panel([&](Index first, Index rows) {
              const PanelView view = panel.view(rows);
              design.read(first, view, entries);
              cut.look_ahead(design.reader(), first, ahead);
              double *weights = view.column(width), *work = view.column(width + 1);
              if (data.weights)
                read_column(data.table, *data.weights, first, rows, weights);
              else
                fill_column(view, width);
              for (Index k = 0; k < data.responses; ++k) {
                double* residuals = view.column(dense + k);
                subtract_model(design, view.columns(0, dense), entries, models[k], residuals, work,
                               ahead);
                for (Index i = 0; i < padded(rows); ++i)
                  work[i] = weights[i] * weight_scale * residuals[i];
                for (Index i = 0; i < dense; ++i) {
                  const Index j = design.dense()[i];
                  sums(j, k) += centred_dot(view.column(i), center[j], work, rows);
                }
                entries.for_each([&](Index i, Index slot, double value) {
                  sums(design.sparse()[slot], k) += value * work[i];
                });
                sums(p, k) += centred_dot(residuals, 0, weights, rows) * weight_scale;
                sums(p + 1, k) += centred_dot(residuals, 0, work, rows);
              }
            });
            for (Index k = 0; k < data.responses; ++k)
              for (const Index j : design.sparse()) sums(j, k) -= sums(p, k) * center[j];
            return sums;
          },
          [&](const Matrix<DoubleDouble>& sums) { add_to(total, sums); });
}

}  // namespace

Matrix<double> residual_sums(Batches batches, std::span<const double> scale, double weight_scale,
                             std::span<const double> center,
                             std::span<const ResidualModel> models) {
  Matrix<DoubleDouble> total(batches[0].predictors() + 2, batches[0].responses);
  for (const Dataset& data : batches)
    add_residual_sums(data, scale, weight_scale, center, models, total);
  Matrix<double> rounded(total.rows(), total.columns());
  for (Index i = 0; i < rounded.size(); ++i) rounded.data()[i] = total.data()[i].high;
  return rounded;
}

void exact_residuals(const Dataset& data, const LinearFunction& h, double* out) {
  const Index p = data.predictors();
  ResidualModel model{{h.slopes, h.slopes + p}, h.level[0]};
  for (Index j = 0; j < p; ++j) model.bias -= DoubleDouble(h.center[j]) * h.slopes[j];
  const Design design(data.table, Layout(data.table, p), {}, {});
  const Index dense = design.dense_width() - 1;
  design.sweep(static_cast<double>(12 * dense), 2 * design.slots())
      .for_each([&](const Chunk& chunk) {
        const Panel panel(chunk.panel_rows, dense + 2);
        Entries entries;
        Lookahead ahead;
        chunk.for_each_panel([&](Index first, Index rows) {
          const PanelView view = panel.view(rows);
          design.read(first, view, entries);
          double* y = view.column(dense);
          subtract_model(design, view.columns(0, dense), entries, model, y, view.column(dense + 1),
                         ahead);
          std::copy_n(y, rows, out + first);
        });
      });
}

}  // namespace leastwise
