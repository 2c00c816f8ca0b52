#include "kernels/lane_rows.hpp"

#include "kernels/double_double.hpp"

namespace leastwise {
namespace {

using simd::Bits;
using simd::lanes;
using simd::Vec;

/// The scale of the median of the finite values that are not zero. An outlier does not move it.
double typical_scale(const Table& sample, const Column& column) {
  std::vector<double> sizes(padded(sample.rows));
  read_column(sample, column, 0, sample.rows, sizes.data());
  for (double& size : sizes) size = std::abs(size);
  std::erase_if(sizes, [](double size) { return !(size > 0 && size < HUGE_VAL); });
  if (sizes.empty()) return 1;
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::nth_element(sizes.begin(), middle, sizes.end());
  return unit_scale(*middle);
}

}  // namespace

LaneScales::LaneScales(const Dataset& data) {
  const Table& table = data.table;
  std::vector<Index> picked(std::min(table.rows, std::clamp<Index>(table.rows / 64, 16, 256)));
  for (Index k = 0; k < std::ssize(picked); ++k) {
    const Index row = k * table.rows / std::ssize(picked);
    picked[k] = table.selection ? table.selection[row] : row;
  }
  const Table sample{std::ssize(picked), {}, picked.data()};
  for (const Column& column : table.columns) columns.push_back(typical_scale(sample, column));
  if (data.weights)
    weights = std::ldexp(1.0, std::ilogb(typical_scale(sample, *data.weights)) / 2 * 2);
}

LaneRows::LaneRows(const Dataset& data, const LaneScales& scales)
    : data_(data),
      scales_(scales),
      width_(data.table.width()),
      table_(data.table),
      reader_(table_, {}, scales.columns),
      panel_(panel_steps * lanes, width_ + 1),
      values_(reinterpret_cast<Vec*>(panel_.view(0).data)),
      stride_(panel_.view(0).stride / lanes) {
  table_.selection = stored_;
}

void LaneRows::load() {
  const Index steps = std::min<Index>(panel_steps, std::ssize(positions_) - loaded_);
  const Bits* const positions = positions_.data() + loaded_;
  loaded_ += steps;
  table_.rows = steps * lanes;
  for (Index k = 0; k < steps; ++k) {
    const Bits rows = positions[k] == none ? Bits{} : positions[k];
    std::memcpy(stored_ + k * lanes, &rows, sizeof rows);
  }
  if (const Index* selection = data_.table.selection)
    for (Index i = 0; i < table_.rows; ++i) stored_[i] = selection[stored_[i]];
  const PanelView view = panel_.view(table_.rows);
  reader_.read(0, view.columns(0, width_));
  if (data_.weights) read_column(table_, *data_.weights, 0, table_.rows, view.column(width_));

  Vec* const weights = values_ + width_ * stride_;
  Vec zero{};
  for (Index k = 0; k < steps; ++k) {
    const Vec weight = data_.weights ? weights[k] * scales_.weights : simd::broadcast(1);
    weights[k] = ((positions[k] != none) & (weight > 0)) ? weight : Vec{};
    Vec sum{};
    for (Index j = 0; j < width_; ++j) sum += values_[j * stride_ + k];
    zero += sum * 0.0;
  }
  has_faults_ = simd::any(zero != 0);
}

void LaneRows::remove_faults(Step& step) {
  Bits gaps{}, infinities{};
  for (Index j = 0; j < width_; ++j) {
    const Vec value = step.values[j * stride_];
    gaps |= value != value;
    infinities |= simd::abs(value) == HUGE_VAL;
  }
  const Bits faults = gaps | infinities;
  if (!simd::any(faults)) return;
  met_infinity_ |= simd::any(infinities);
  for (Index j = 0; j < width_; ++j)
    step.values[j * stride_] = faults ? Vec{} : step.values[j * stride_];
  step.weight = faults ? Vec{} : step.weight;
}

}  // namespace leastwise
