// Least squares with the largest factor eliminated first, so that L levels cost O(L) and not O(L³).
#pragma once

#include "kernels/design.hpp"
#include "leastwise/moments.hpp"
#include "linalg/ldlt.hpp"

namespace leastwise {

/// What the LDLᵀ of the whole Gram would tell, in the moments' scaled units. Columns are aliased in
/// the table's order.
struct Eliminated {
  ExtendedMoments moments;    ///< Without their products, and with means of zero without a bias.
  std::vector<double> norms;  ///< Of the columns about those means.
  /// Its `elimination` has columns only for the responses and the aliased predictors.
  Ldlt<DoubleDouble> factor;
  std::vector<Index> places;  ///< Each column's in `elimination`; −1 for a level with no rows.
  /// These three are as in `Solution`.
  Matrix<double> root;
  std::vector<double> center_root;
  std::vector<double> level_root;
};

/// One pass, in twice the precision. The layout must have levels.
Eliminated eliminate_levels(const Dataset& data, Layout layout, bool intercept);

}  // namespace leastwise
