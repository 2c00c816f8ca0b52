// The cores' ends cut the rows into pieces. Each core is then a suffix of some pieces merged with a
// prefix of the next ones (van Herk 1992; Gil and Werman 1993), so nothing is ever subtracted.
#include "models/rolling/cores.hpp"

#include <numeric>

#include "kernels/survey.hpp"
#include "models/rolling/window_sums.hpp"
#include "models/selections.hpp"
#include "runtime/parallel.hpp"

namespace leastwise::rolling {
namespace {

using simd::Bits;
using simd::lanes;
using simd::Vec;

/// Covers the cores with short pieces, none of which straddles the end of a core.
std::vector<Range> cut_pieces(const std::vector<Range>& cores) {
  std::vector<Range> pieces;
  auto next_begin = cores.begin();
  Index row = 0;
  for (const Range& core : cores)
    for (row = std::max(row, core.begin); row < core.end; row = pieces.back().end) {
      while (next_begin != cores.end() && next_begin->begin <= row) ++next_begin;
      const Index end = std::min(core.end, row + longest_run);
      pieces.push_back({row, next_begin == cores.end() ? end : std::min(end, next_begin->begin)});
    }
  return pieces;
}

template <class Number>
Matrix<double> sum_pieces(const Dataset& data, const LaneScales& scales, const Schedule& schedule,
                          const std::vector<Range>& pieces) {
  const Index width = data.table.width(), count = std::ssize(pieces);
  WindowSums<Number> layout{nullptr, width, schedule.decays()};
  const Index words = layout.words();
  Matrix<double> all(words, count);
  // Lanes are busiest with pieces of like length, and read fastest from rows that are stored near.
  std::vector<std::tuple<Index, Index, Index>> order(count);
  for (Index k = 0; k < count; ++k)
    order[k] = {pieces[k].size() / 16, stored_row(data.table, pieces[k].begin), k};
  std::sort(order.begin(), order.end());
  parallel_ranges(count, 16 * lanes, [&](Index first, Index last) {
    LaneRows rows(data, scales);
    const Scratch memory((words + 2 * width) * lanes);
    const WindowSums<Number> sums{reinterpret_cast<Vec*>(memory.data()), width, layout.decays};
    Number* const gaps = reinterpret_cast<Number*>(sums.memory + words);
    for (; first < last; first += lanes) {
      check_interrupt();
      const Index used = std::min<Index>(lanes, last - first);
      Bits begin{}, end{};
      for (int lane = 0; lane < used; ++lane) {
        const Range& piece = pieces[std::get<2>(order[first + lane])];
        begin[lane] = piece.begin, end[lane] = piece.end;
      }
      rows.clear();
      sums.clear();
      walk(begin, end, [&](Bits positions) { rows.push(positions); });
      walk(begin, end, [&](Bits positions) {
        LaneRows::Step row = rows.next();
        rows.clean(row);
        sums.set_with_row(sums, row, decay_of(schedule, positions, end - 1), gaps);
      });
      for (int lane = 0; lane < used; ++lane)
        for (Index k = 0; k < words; ++k)
          all(k, std::get<2>(order[first + lane])) = sums.memory[k][lane];
    }
    if (rows.met_infinity()) survey(data.table, Gaps::allow);
  });
  return all;
}

}  // namespace

template <class Scalar>
Matrix<double> sum_cores(const Dataset& data, const LaneScales& scales, const Schedule& schedule,
                         std::span<const Segment* const> segments) {
  using Sums = WindowSums<Scalar>;
  std::vector<Range> cores;
  for (const Segment* segment : segments)
    if (has_long_core(*segment)) cores.push_back(segment->shared());
  if (cores.empty()) return {};
  const std::vector<Range> pieces = cut_pieces(cores);
  using Number = std::conditional_t<simd::is_wide<Scalar>, simd::Wide<Vec>, Vec>;
  Matrix<double> piece_sums = sum_pieces<Number>(data, scales, schedule, pieces);

  const Index width = data.table.width(), words = piece_sums.rows();
  Matrix<double> core_sums(words, std::ssize(cores)), work(words, 1);
  const Sums suffixes{piece_sums.data(), width, schedule.decays()};
  const Sums prefix{work.data(), width, suffixes.decays};
  std::vector<Scalar> gaps(width);
  // Each of the sums has its weights as they are at its own last row.
  const auto append = [&](const Sums& sums, Index end, const Sums& later, Index later_end) {
    if (sums.decays)
      sums.decay_by(std::exp(std::min(0.0, schedule.log_decay(end - 1, later_end - 1))));
    sums.set_merged(sums, later, gaps.data());
  };
  // The pieces from `first` to `middle` hold suffixes, and the prefix runs from there to `last`.
  Index first = 0, middle = 0, last = 0;
  for (Index k = 0; k < std::ssize(cores); ++k) {
    if (k % 64 == 63) check_interrupt();
    while (pieces[first].begin < cores[k].begin) ++first;
    if (first >= middle) {
      for (last = first + 1; pieces[last - 1].end < cores[k].end;) ++last;
      for (Index i = last - 2; i >= first; --i)
        append(suffixes + i, pieces[i].end, suffixes + (i + 1), cores[k].end);
      middle = last;
      prefix.clear();
    }
    for (; pieces[last - 1].end < cores[k].end; ++last)
      append(prefix, pieces[last - 1].end, suffixes + last, pieces[last].end);
    const Sums core{core_sums.column(k), width, suffixes.decays};
    std::copy_n((suffixes + first).memory, words, core.memory);
    append(core, pieces[middle - 1].end, prefix, cores[k].end);
  }
  return core_sums;
}

template Matrix<double> sum_cores<double>(const Dataset&, const LaneScales&, const Schedule&,
                                          std::span<const Segment* const>);
template Matrix<double> sum_cores<simd::Wide<double>>(const Dataset&, const LaneScales&,
                                                      const Schedule&,
                                                      std::span<const Segment* const>);

}  // namespace leastwise::rolling
