// The meat is one Gram, of the windows' sums.
#include <numeric>

#include "kernels/gram.hpp"
#include "models/covariance/bartlett_events.hpp"
#include "models/covariance/whitener.hpp"
#include "models/selections.hpp"

namespace leastwise {
namespace {

using simd::lanes;
using simd::Vec;

/// Reads score · [1, x − center] for a list of rows, or zeros in their place.
class ScoreRows {
 public:
  ScoreRows(const Table& x, const Whitening& whitening, const double* scores, Index capacity)
      : x_(x),
        listed_(x),
        reader_(listed_, whitening.center),
        scores_(scores),
        stored_(capacity),
        factors_(capacity) {
    listed_.selection = stored_.data();
  }

  void set(Index place, Index row, bool present) {
    stored_[place] = stored_row(x_, row);
    factors_[place] = present ? scores_[row] : 0;
  }

  void set_run(Index place, Index row, Index count) {
    if (x_.selection)
      std::copy_n(x_.selection + row, count, stored_.data() + place);
    else
      std::iota(stored_.data() + place, stored_.data() + place + count, row);
    std::copy_n(scores_ + row, count, factors_.data() + place);
  }

  void read(const PanelView& panel) {
    listed_.rows = panel.rows;
    read_with_bias(reader_, 0, panel, factors_.data());
  }

 private:
  const Table& x_;
  Table listed_;
  Reader reader_;
  const double* scores_;
  std::vector<Index> stored_;
  std::vector<double> factors_;
};

/// Replaces `entering` by the running sums of `entering − leaving`, which continue from `sums`.
/// The panels' width is padded, and their padding rows stay zero.
void slide(const PanelView& entering, const PanelView& leaving, double* sums) {
  for (Index j = 0; j < entering.width; j += lanes) {
    Vec sum = simd::load(sums + j);
    for (Index top = 0; top < entering.rows; top += lanes) {
      Vec square[lanes];
      LEASTWISE_UNROLL
      for (int k = 0; k < lanes; ++k)
        square[k] =
            simd::load(entering.column(j + k) + top) - simd::load(leaving.column(j + k) + top);
      simd::transpose(square);
      LEASTWISE_UNROLL
      for (int k = 0; k < lanes; ++k)
        square[k] = top + k < entering.rows ? sum += square[k] : Vec{};
      simd::transpose(square);
      LEASTWISE_UNROLL
      for (int k = 0; k < lanes; ++k) simd::store(entering.column(j + k) + top, square[k]);
    }
    simd::store(sums + j, sum);
  }
}

}  // namespace

Matrix<double> bartlett_meat(const Table& x, const Whitening& whitening, const double* scores,
                             const Timeline& timeline, Index lags) {
  if (lags < 0) throw std::invalid_argument("The lags must not be negative.");
  timeline.check(x.rows);
  const Whitener whitener(whitening);
  const Index width = whitener.width(), rank = whitener.rank();
  const Reader reader(x);
  const Sweep sweep(x.rows, width, 2 * whitener.cost(),
                    8 * std::max(width, std::min(lags, x.rows)));
  Matrix<double> total = sum_meat(sweep, rank, [&](const Chunk& chunk, Matrix<double>& meat) {
    const Index capacity = chunk.panel_rows;
    const Panel entering(capacity, padded(width)), leaving(capacity, padded(width));
    for (const Panel* panel : {&entering, &leaving})
      std::fill(panel->view(0).column(width), panel->view(0).column(padded(width)), 0.0);
    ScoreRows entering_rows(x, whitening, scores, capacity);
    ScoreRows leaving_rows(x, whitening, scores, capacity);
    std::vector<double> sums(padded(width)), roots(padded(capacity));
    BartlettEvents events(timeline, lags, chunk.first, chunk.last);
    Chunk{events.first_inside(), chunk.first, capacity}.for_each_panel(
        [&](Index first, Index rows) {
          const PanelView view = entering.view(rows).columns(0, width);
          entering_rows.set_run(0, first, rows);
          entering_rows.read(view);
          for (Index j = 0; j < width; ++j) {
            Vec sum{};
            for (Index i = 0; i < padded(rows); i += lanes) sum += simd::load(view.column(j) + i);
            sums[j] += simd::sum(sum);
          }
        });
    Lookahead ahead;
    while (!events.done()) {
      const Index first = events.next_to_enter();
      Index count = 0;
      while (count < capacity && !events.done()) {
        if (const Index run = events.skip_steady(capacity - count)) {
          entering_rows.set_run(count, events.next_to_enter() - run, run);
          leaving_rows.set_run(count, events.first_inside() - run, run);
          std::fill_n(roots.data() + count, run, 1.0);
          count += run;
          continue;
        }
        const BartlettEvents::Event event = events.next();
        entering_rows.set(count, event.entering, event.enters);
        leaving_rows.set(count, event.leaving, event.leaves);
        roots[count++] = event.windows == 1 ? 1 : std::sqrt(static_cast<double>(event.windows));
      }
      const PanelView windows = entering.view(count), spare = leaving.view(count);
      entering_rows.read(windows.columns(0, width));
      leaving_rows.read(spare.columns(0, width));
      slide(windows, spare, sums.data());
      whitener.apply(windows.columns(0, width), spare.columns(0, rank));
      scale_rows(spare.columns(0, rank), roots.data());
      chunk.look_ahead(reader, first, ahead);
      add_gram(spare.columns(0, rank), meat, &ahead);
    }
  });
  for (Index i = 0; i < total.size(); ++i) total.data()[i] /= static_cast<double>(lags + 1);
  return total;
}

}  // namespace leastwise
