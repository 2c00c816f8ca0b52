// What a window's fit needs of its rows, and how rows get there.
#pragma once

#include "kernels/elementary.hpp"
#include "kernels/lane_rows.hpp"
#include "linalg/lane_moments.hpp"
#include "models/rolling/schedule.hpp"

namespace leastwise::rolling {

/// A view of the rows' moments. If their weights decay, a second set follows for the standard
/// errors, in which they decay twice as fast. Its count is the sum of the decays.
template <class Number>
struct WindowSums {
  using Moments = LaneMoments<Number>;
  using Word = typename Moments::Word;

  Word* memory;
  Index width;
  bool decays;

  Index words() const { return Moments::words(width) * (1 + decays); }
  /// The sums that lie `count` places further on in an array of them.
  WindowSums operator+(Index count) const { return {memory + count * words(), width, decays}; }
  Moments moments() const { return {memory, width}; }
  Moments twice_decayed() const { return {memory + Moments::words(width), width}; }

  void clear() const { std::fill_n(memory, words(), Word{}); }

  LEASTWISE_INLINE void set_with_row(const WindowSums& a, const LaneRows::Step& row, Word decay,
                                     Number* gaps) const {
    const Word count = row.weight > 0 ? simd::broadcast(1) : Word{}, weight = row.weight * decay;
    moments().set_with_row(a.moments(), row.values, row.stride, weight, count, gaps);
    if (decays) set_second_with_row(a, row, weight * decay, count * decay, gaps);
  }

  LEASTWISE_INLINE void set_merged(const WindowSums& a, const WindowSums& b, Number* gaps) const {
    moments().set_merged(a.moments(), b.moments(), gaps);
    if (decays) set_second_merged(a, b, gaps);
  }

  void decay_by(Word decay) const {
    moments().reweight(decay);
    twice_decayed().reweight(decay * decay);
    twice_decayed().count() *= decay;
  }

 private:
  [[gnu::noinline]] void set_second_with_row(WindowSums a, LaneRows::Step row, Word weight,
                                             Word count, Number* gaps) const {
    twice_decayed().set_with_row(a.twice_decayed(), row.values, row.stride, weight, count, gaps);
  }

  [[gnu::noinline]] void set_second_merged(WindowSums a, WindowSums b, Number* gaps) const {
    twice_decayed().set_merged(a.twice_decayed(), b.twice_decayed(), gaps);
  }
};

/// Each lane's decay of its row by the time of its row `now`.
LEASTWISE_INLINE simd::Vec decay_of(const Schedule& schedule, simd::Bits rows, simd::Bits now) {
  if (!schedule.decays()) return simd::broadcast(1);
  simd::Vec logs{};
  for (int lane = 0; lane < simd::lanes; ++lane)
    if (rows[lane] != LaneRows::none) logs[lane] = schedule.log_decay(rows[lane], now[lane]);
  return simd::exp(logs);
}

}  // namespace leastwise::rolling
