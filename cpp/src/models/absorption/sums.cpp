// The pass that sums each column by level.
#include "kernels/reader.hpp"
#include "leastwise/absorption.hpp"
#include "models/absorption/graph.hpp"
#include "models/matrix_sums.hpp"
#include "models/selections.hpp"

namespace leastwise {
namespace {

/// Sums about the means of `moments`, in their scale.
LevelSums sum_about(const Dataset& data, Factors factors, const Moments<double>& moments) {
  using simd::Vec;
  const Index width = data.table.width();
  LevelSums result{{}, {}, moments.scale, {}, std::ssize(factors), 0};
  for (const DoubleDouble& mean : moments.mean) result.shift.push_back(mean.high);
  const Reader reader(data.table, result.shift, result.scale);
  const auto fill = [&](Index first, const PanelView& panel, double* squares) {
    if (data.weights)
      read_column(data.table, *data.weights, first, panel.rows, panel.column(0));
    else
      fill_column(panel, 0);
    reader.read(first, panel.columns(1, width));
    for (Index j = 0; j <= width; ++j) {
      Vec sum{};
      for (Index i = 0; i < padded(panel.rows); i += simd::lanes) {
        const Vec w = simd::load(panel.column(0) + i);
        const Vec z = j == 0 ? simd::broadcast(1) : simd::load(panel.column(j) + i);
        simd::store(panel.column(j) + i, w * z);
        sum += w * z * z;
      }
      squares[j] += simd::sum(sum);
    }
  };
  std::vector<double> totals(width + 1);
  result.sums = sum_by_level(data.table, factors, width + 1, reader, fill, totals.data());
  result.weight = totals[0];
  result.squares.assign(totals.begin() + 1, totals.end());
  return result;
}

/// Changes the sums to those of x · scale − shift.
void reframe(LevelSums& sums, const std::vector<double>& shift, const std::vector<double>& scale) {
  for (Index j = 0; j < std::ssize(shift); ++j) {
    const double ratio = scale[j] / sums.scale[j], gap = sums.shift[j] * ratio - shift[j];
    if (ratio == 1 && gap == 0) continue;
    double added = 0;
    for (Index l = 0; l < sums.sums.columns(); ++l) {
      double& sum = sums.sums(j + 1, l);
      added += gap * (2 * sum * ratio + gap * sums.sums(0, l));
      sum = sum * ratio + gap * sums.sums(0, l);
    }
    sums.squares[j] = sums.squares[j] * ratio * ratio + added / static_cast<double>(sums.factors);
  }
  sums.shift = shift;
  sums.scale = scale;
}

}  // namespace

LevelSums level_sums(const Dataset& data, Factors factors) {
  const Index width = data.table.width();
  if (data.rows() == 0)
    return {{padded(width + 1), level_offsets(levels_of(factors)).back()},
            std::vector<double>(width),
            std::vector<double>(width, 1.0),
            std::vector<double>(width),
            std::ssize(factors),
            0};
  constexpr Index most_sampled = 32;
  const Index count = std::min(most_sampled, data.rows());
  std::vector<Index> sample(count);
  for (Index i = 0; i < count; ++i)
    sample[i] = stored_row(data.table, (2 * i + 1) * data.rows() / (2 * count));
  try {
    LevelSums sums = sum_about(data, factors, compute_moments<double>(with_rows(data, sample)));
    const auto in_range = [&](double squares) {
      return squares / sums.weight > 1e-120 && squares / sums.weight < 1e120;
    };
    if (std::all_of(sums.squares.begin(), sums.squares.end(), in_range)) return sums;
  } catch (const NotFinite&) {
    // The moments of all rows report it, with its true first row and count.
  }
  return sum_about(data, factors, compute_moments<double>(data));
}

void merge(LevelSums& sums, LevelSums other) {
  if (sums.sums.size() != other.sums.size() || sums.shift.size() != other.shift.size())
    throw std::invalid_argument("These sums have different shapes, so they cannot be merged.");
  if (other.weight == 0) return;
  if (sums.weight == 0) return void(sums = std::move(other));
  // The heavier side's shift is nearer the mean. The smaller scale belongs to the larger values.
  if (sums.weight < other.weight) std::swap(sums, other);
  std::vector<double> shift = sums.shift, scale = sums.scale;
  for (std::size_t j = 0; j < scale.size(); ++j) {
    const auto is_zero = [&](const LevelSums& s) { return s.squares[j] == 0 && s.shift[j] == 0; };
    scale[j] = is_zero(other)  ? scale[j]
               : is_zero(sums) ? other.scale[j]
                               : std::min(scale[j], other.scale[j]);
    shift[j] *= scale[j] / sums.scale[j];
  }
  reframe(sums, shift, scale);
  reframe(other, shift, scale);
  add_to(sums.sums, other.sums);
  for (std::size_t j = 0; j < scale.size(); ++j) sums.squares[j] += other.squares[j];
  sums.weight += other.weight;
}

}  // namespace leastwise
