// Solving for the effects: conjugate gradients, with a sparse factor once they prove slow.
#pragma once

#include "leastwise/absorption.hpp"
#include "models/absorption/reduced_system.hpp"

namespace leastwise {

/// It keeps its preconditioner from call to call, so the graphs must differ only in their weights.
class Absorber {
 public:
  static constexpr double tight = 1e-11;

  /// As `leastwise::absorb`. The residual of the normal equations falls to `tolerance` times the
  /// size of each column.
  Absorption absorb(const LevelGraph& graph, LevelSums sums, const Absorption* earlier,
                    double tolerance = tight);

 private:
  using Lanes = ReducedSystem::Lanes;

  /// Improves `solution` until the weighted squares of its `residual` are within `goal`. Returns
  /// the number of steps.
  Index iterate(const ReducedSystem& system, Lanes residual, simd::Vec goal, Lanes& solution);

  void precondition(const Lanes& residual, Lanes& out) const;
  void factorize(const ReducedSystem& system, double work);

  std::vector<double> jacobi_;
  std::optional<SparseLdlt> factor_;
  bool can_form_ = true;
};

/// Adds to the moments of residualised rows what they cannot know: the rounding of the columns as
/// they are stored, and the error of the effects. Returns each column's backward error.
std::vector<double> allow_for(const Absorption& absorption, ExtendedMoments& within);

}  // namespace leastwise
