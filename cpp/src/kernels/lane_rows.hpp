// Reads a different row into each lane of the vectors.
#pragma once

#include "kernels/lane_numbers.hpp"
#include "kernels/reader.hpp"

namespace leastwise {

/// Powers of two that bring typical values near 1, so that their products stay in range.
struct LaneScales {
  explicit LaneScales(const Dataset& data);

  std::vector<double> columns;
  double weights = 1;  ///< A power of four.
};

/// A queue of steps, in each of which every lane takes one row or none.
class LaneRows {
 public:
  static constexpr Index none = -1;

  /// One step. Its values are scaled, and valid until the next.
  struct Step {
    simd::Vec* values;
    Index stride;      ///< Between columns, in vectors.
    simd::Vec weight;  ///< Zero where there is no row.
  };

  LaneRows(const Dataset& data, const LaneScales& scales);

  void clear() {
    positions_.clear();
    taken_ = loaded_ = 0;
  }

  void push(simd::Bits positions) { positions_.push_back(positions); }

  LEASTWISE_INLINE Step next() {
    if (taken_ == loaded_) load();
    simd::Vec* const values = values_ + taken_++ % panel_steps;
    return {values, stride_, values[width_ * stride_]};
  }

  /// Gives the rows that have a NaN or an infinity zeros for their values and their weight.
  LEASTWISE_INLINE void clean(Step& step) {
    if (has_faults_) remove_faults(step);
  }

  bool met_infinity() const { return met_infinity_; }

 private:
  static constexpr Index panel_steps = 32;

  void load();
  void remove_faults(Step& step);

  const Dataset& data_;
  const LaneScales& scales_;
  Index width_;
  Table table_;
  Reader reader_;
  Panel panel_;
  simd::Vec* values_;
  Index stride_;
  std::vector<simd::Bits> positions_;
  Index stored_[panel_steps * simd::lanes];
  Index taken_ = 0;
  Index loaded_ = 0;
  bool has_faults_ = false;
  bool met_infinity_ = false;
};

/// Runs `visit(rows)` for each step of a walk in which each lane has its own range of rows.
template <class Visit>
LEASTWISE_INLINE void walk(simd::Bits begin, simd::Bits end, const Visit& visit) {
  for (; simd::any(begin < end); begin += 1) visit(begin < end ? begin : LaneRows::none);
}

}  // namespace leastwise
