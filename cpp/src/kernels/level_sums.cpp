#include "kernels/level_sums.hpp"

#include <array>
#include <limits>
#include <string>

#include "kernels/sweep.hpp"
#include "leastwise/absorption.hpp"

namespace leastwise {
namespace {

using simd::lanes;
using simd::Vec;

constexpr Index panel_rows = 256;

/// The levels of one factor that some rows lie between.
struct Range {
  std::int32_t low = std::numeric_limits<std::int32_t>::max();
  std::int32_t high = -1;

  Index size() const { return std::max<Index>(0, Index{high} - low + 1); }
  Range with(Range other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
};

Range range_of(const std::int32_t* codes, const Index* selection, Index first, Index last) {
  // As unsigned numbers, negative codes are never the least.
  std::uint32_t low = std::numeric_limits<std::int32_t>::max();
  std::int32_t high = -1;
  for (Index i = first; i < last; ++i) {
    const std::int32_t code = codes[selection ? selection[i] : i];
    low = std::min(low, static_cast<std::uint32_t>(code));
    high = std::max(high, code);
  }
  return {static_cast<std::int32_t>(low), high};
}

/// Each part of the rows has sums of its own, for the range of levels that it meets. Sorted rows
/// make many small parts, and others make parts long enough to be worth their sums.
struct Parts {
  Parts(const Table& table, Factors factors, Index width) : factors(std::ssize(factors)) {
    const auto wanted =
        static_cast<std::size_t>(table.rows / std::max<Index>(1 << 11, (1 << 17) / width));
    count = static_cast<Index>(std::bit_floor(std::max<std::size_t>(wanted, 1)));
    rows = table.rows;
    ranges.resize(count * this->factors);
    parallel_for(count, [&](Index part) {
      for (Index f = 0; f < this->factors; ++f)
        at(part, f) = range_of(factors[f].codes, table.selection, start(part), start(part + 1));
    });
    for (const Index levels = level_offsets(levels_of(factors)).back();
         count > 1 && spanned() > levels + rows / 4;) {
      count /= 2;
      for (Index part = 0; part < count; ++part)
        for (Index f = 0; f < this->factors; ++f)
          at(part, f) = at(2 * part, f).with(at(2 * part + 1, f));
    }
  }

  Index start(Index part) const { return rows / count * part + rows % count * part / count; }
  Range& at(Index part, Index factor) { return ranges[part * factors + factor]; }

  Index spanned() const {
    Index total = 0;
    for (Index k = 0; k < count * factors; ++k) total += ranges[k].size();
    return total;
  }

  Index factors, count, rows;
  std::vector<Range> ranges;
};

/// The codes of at most `panel_rows` rows, padded with `padding`: in place, or else in `buffer`.
const std::int32_t* panel_codes(const std::int32_t* codes, const Index* selection, Index first,
                                Index rows, std::int32_t padding, std::int32_t* buffer) {
  if (!selection && rows == padded(rows)) return codes + first;
  for (Index i = 0; i < rows; ++i) buffer[i] = codes[selection ? selection[first + i] : first + i];
  std::fill(buffer + rows, buffer + padded(rows), padding);
  return buffer;
}

/// Adds each row of `panel`, whose width is padded, to the column of `sums` at its code less `low`.
void scatter(const PanelView panel, const std::int32_t* codes, Index low, double* sums,
             Lookahead& ahead) {
  for (Index j = 0; j < panel.width; j += lanes) {
    const Lookahead::Streams streams[] = {ahead.take(), ahead.take()};
    for (Index top = 0; top < panel.rows; top += lanes) {
      if (top % panel_step == 0) streams[0].fetch(top), streams[1].fetch(top);
      Vec square[lanes];
      LEASTWISE_UNROLL
      for (int k = 0; k < lanes; ++k) square[k] = simd::load(panel.column(j + k) + top);
      simd::transpose(square);
      LEASTWISE_UNROLL
      for (int k = 0; k < lanes; ++k) {
        if (codes[top + k] < 0) continue;
        double* sum = sums + (codes[top + k] - low) * panel.width + j;
        simd::store(sum, simd::load(sum) + square[k]);
      }
    }
  }
}

/// Subtracts the effects of `Count` terms, one at a time: the first is close to the value, so that
/// subtracting it loses nothing. `targets[k]` is the column that loses entry `block` + k.
template <int Count>
void subtract_terms(const Effects::Term* terms, Index height, Index block, Vec origin,
                    const std::array<double*, lanes> targets, const Index* selection, Index first,
                    Index rows) {
  std::int32_t buffers[Count][panel_rows];
  const std::int32_t* codes[Count];
  const double* values[Count];
  for (int t = 0; t < Count; ++t) {
    codes[t] = panel_codes(terms[t].codes, selection, first, rows, 0, buffers[t]);
    values[t] = terms[t].values + block;
  }
  for (Index top = 0; top < rows; top += lanes) {
    Vec square[lanes];
    LEASTWISE_UNROLL
    for (int k = 0; k < lanes; ++k) square[k] = simd::load(targets[k] + top);
    simd::transpose(square);
    LEASTWISE_UNROLL
    for (int k = 0; k < lanes; ++k) {
      square[k] -= origin;
      LEASTWISE_UNROLL
      for (int t = 0; t < Count; ++t)
        square[k] -= simd::load(values[t] + codes[t][top + k] * height);
    }
    simd::transpose(square);
    LEASTWISE_UNROLL
    for (int k = 0; k < lanes; ++k) simd::store(targets[k] + top, square[k]);
  }
}

/// `columns[k]` is null where no column takes entry `block` + k.
void subtract_block(const Effects& effects, Index block, double* const (&columns)[lanes],
                    const Index* selection, Index first, Index rows) {
  alignas(Vec) double unused[panel_rows];
  std::fill_n(unused, std::min(panel_rows, padded(rows)), 0.0);
  for (Index top = 0; top < rows; top += panel_rows) {
    std::array<double*, lanes> targets;
    Vec origin{};
    for (int k = 0; k < lanes; ++k) {
      targets[k] = columns[k] ? columns[k] + top : unused;
      origin[k] = columns[k] ? effects.origin[block + k - 1] : 0;
    }
    for (Index t = 0, count = std::ssize(effects.terms); t < count; t += 3, origin = Vec{})
      (count - t == 1   ? subtract_terms<1>
       : count - t == 2 ? subtract_terms<2>
                        : subtract_terms<3>)(&effects.terms[t], effects.height, block, origin,
                                             targets, selection, first + top,
                                             std::min(panel_rows, rows - top));
  }
  for (double* column : columns)
    if (column) std::fill(column + rows, column + padded(rows), 0.0);
}

}  // namespace

std::vector<Index> level_offsets(std::span<const Index> levels) {
  std::vector<Index> offsets{0};
  for (const Index count : levels) offsets.push_back(offsets.back() + count);
  return offsets;
}

std::vector<Index> levels_of(Factors factors) {
  std::vector<Index> levels;
  for (const CodedFactor& factor : factors) levels.push_back(factor.levels);
  return levels;
}

Matrix<double> sum_by_level(const Table& rows, Factors factors, Index width, const Reader& reader,
                            const PanelFiller& fill, double* totals) {
  const std::vector<Index> offsets = level_offsets(levels_of(factors));
  const Index height = padded(width), count = std::ssize(factors);
  require_memory(16.0 * static_cast<double>(height * offsets.back()),
                 "the sums of " + std::to_string(offsets.back()) + " levels");
  struct Part {
    Index number;
    std::vector<Matrix<double>> sums;
    std::vector<double> totals;
  };
  Parts parts(rows, factors, width);
  Matrix<double> all(height, offsets.back());
  parallel_reduce(
      parts.count,
      [&](Index number) {
        Part part{number, {}, std::vector<double>(width)};
        for (Index f = 0; f < count; ++f)
          part.sums.emplace_back(height, parts.at(number, f).size());
        const Panel panel(panel_rows, height);
        const PanelView padding = panel.view(panel_rows).columns(width, height - width);
        std::fill(padding.column(0), padding.column(padding.width), 0.0);
        std::int32_t buffer[panel_rows];
        Lookahead ahead;
        const Chunk chunk{parts.start(number), parts.start(number + 1), panel_rows};
        chunk.for_each_panel([&](Index first, Index size) {
          if ((first - chunk.first) / panel_rows % 256 == 255) check_interrupt();
          fill(first, panel.view(size).columns(0, width), part.totals.data());
          chunk.look_ahead(reader, first, ahead);
          ahead.spread_over(2 * count * height / lanes);
          for (Index f = 0; f < count; ++f)
            scatter(panel.view(size),
                    panel_codes(factors[f].codes, rows.selection, first, size, -1, buffer),
                    parts.at(number, f).low, part.sums[f].data(), ahead);
        });
        return part;
      },
      [&](Part&& part) {
        for (Index f = 0; f < count; ++f) {
          const Matrix<double>& sums = part.sums[f];
          if (sums.size() == 0) continue;
          double* to = all.column(offsets[f] + parts.at(part.number, f).low);
          for (Index k = 0; k < sums.size(); ++k) to[k] += sums.data()[k];
        }
        for (Index j = 0; totals && j < width; ++j) totals[j] += part.totals[j];
      });
  return all;
}

void subtract_effects(const Column* columns, const Index* selection, Index first,
                      const PanelView& panel) {
  for (Index j = 0; j < panel.width;) {
    const Effects* effects = columns[j].effects;
    const Index block = (columns[j].effect + 1) / lanes * lanes;
    double* targets[lanes] = {};
    for (; j < panel.width && columns[j].effects == effects; ++j) {
      const Index lane = columns[j].effect + 1 - block;
      if (!effects) continue;
      if (lane < 0 || lane >= lanes || targets[lane]) break;
      targets[lane] = panel.column(j);
    }
    if (effects) subtract_block(*effects, block, targets, selection, first, panel.rows);
  }
}

}  // namespace leastwise
