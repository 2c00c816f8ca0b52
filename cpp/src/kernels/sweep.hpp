// How a pass over the rows is cut up: threads take chunks, and a chunk is read a panel at a time.
// The cuts depend on the table's shape alone, so results do not depend on the number of threads.
#pragma once

#include "kernels/reader.hpp"
#include "runtime/parallel.hpp"

namespace leastwise {

/// Consecutive rows, for one thread.
struct Chunk {
  Index first;
  Index last;
  Index panel_rows;

  /// Runs `visit(first_row, row_count)` for each panel in turn.
  template <class Visit>
  void for_each_panel(const Visit& visit) const {
    for (Index row = first; row < last; row += panel_rows)
      visit(row, std::min(panel_rows, last - row));
  }

  /// Sets `ahead` to the panel that follows the one at `row`.
  void look_ahead(const Reader& reader, Index row, Lookahead& ahead) const {
    ahead.clear();
    const Index next = row + panel_rows;
    reader.look_ahead(next, std::min(panel_rows, last - next), panel_rows, ahead);
  }
};

class Sweep {
 public:
  /// These limits keep the chains of additions in a lane and across panels short.
  static constexpr Index longest_panel = 64 * simd::lanes, most_panels = 64;

  /// `row_cost` is roughly the multiply-adds for each row, beyond reading it. A caller whose result
  /// for each chunk is costly to build and fold asks for `least_chunk_rows`.
  Sweep(Index rows, Index width, double row_cost, Index least_chunk_rows = 0);

  /// Lengthens the chunks, past `most_panels` if need be, so that there are at most `count`.
  void limit_chunks(Index count);

  Index chunks() const { return (rows_ + chunk_rows_ - 1) / chunk_rows_; }
  Chunk chunk(Index i) const {
    return {i * chunk_rows_, std::min(rows_, (i + 1) * chunk_rows_), panel_rows_};
  }

  /// Runs `visit(chunk)` in parallel.
  template <class Visit>
  void for_each(const Visit& visit) const {
    parallel_for(chunks(), [&](Index i) { visit(chunk(i)); });
  }

  /// Runs `compute(chunk)` in parallel, and `fold(result)` in the order of the rows.
  template <class Compute, class Fold>
  void reduce(const Compute& compute, const Fold& fold) const {
    parallel_reduce(chunks(), [&](Index i) { return compute(chunk(i)); }, fold);
  }

 private:
  Index rows_;
  Index panel_rows_;
  Index chunk_rows_;
};

}  // namespace leastwise
