#include "kernels/sweep.hpp"

namespace leastwise {

Sweep::Sweep(Index rows, Index width, double row_cost, Index least_chunk_rows) : rows_(rows) {
  // Long panels are best, unless half the length lets a panel fit the first-level cache, or lets
  // it share the second with the rows fetched ahead.
  const Index preferred = width <= 16 || (width > 120 && width <= 400) ? 256 : 512;
  panel_rows_ = std::min({preferred, longest_panel, padded(std::max<Index>(rows, 1))});

  // A chunk must be worth a thread's while, and short enough to sum accurately. Between those
  // limits, aim for enough chunks to keep every thread busy until the end.
  constexpr double least_work = 1e6, reading_cost = 16;
  constexpr Index wanted_chunks = 64;
  const double panel_work =
      static_cast<double>(panel_rows_) * (row_cost + reading_cost * static_cast<double>(width + 1));
  const Index panels = (rows + panel_rows_ - 1) / panel_rows_;
  const Index worthwhile =
      std::max(least_chunk_rows / panel_rows_ + 1, static_cast<Index>(least_work / panel_work));
  chunk_rows_ = panel_rows_ * std::min(most_panels, std::max(worthwhile, panels / wanted_chunks));
}

void Sweep::limit_chunks(Index count) {
  const Index panels = (rows_ + panel_rows_ - 1) / panel_rows_;
  chunk_rows_ = std::max(chunk_rows_, (panels + count - 1) / count * panel_rows_);
}

}  // namespace leastwise
