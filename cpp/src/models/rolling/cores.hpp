// The sums of the segments' long cores, which overlap, at a cost that their length does not affect.
#pragma once

#include "kernels/lane_rows.hpp"
#include "models/rolling/schedule.hpp"

namespace leastwise::rolling {

/// A shorter core costs less to add up where it is used.
inline bool has_long_core(const Segment& segment) { return segment.shared().size() > longest_run; }

/// A column of `WindowSums` for each segment that has a long core, with the weights as they are at
/// the core's last row. The segments are in the order of the rows. `Scalar` is `double` or
/// `Wide<double>`.
template <class Scalar>
Matrix<double> sum_cores(const Dataset& data, const LaneScales& scales, const Schedule& schedule,
                         std::span<const Segment* const> segments);

}  // namespace leastwise::rolling
