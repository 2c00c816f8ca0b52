// The dependencies among a design's columns, and what can be estimated in spite of them.
#pragma once

#include "leastwise/data.hpp"

namespace leastwise {

/// A basis of the null space, stored by its non-zeros, with one vector for each aliased predictor.
/// Every fitted row has Σ value · (x − center) = 0 over each vector's entries, and so has every row
/// whose prediction can be estimated, to within tolerance + Σ error · |x − center|.
/// That scales with the columns, so their units do not matter. It is empty at full rank.
struct NullSpace {
  std::vector<Index> ends;  ///< Of each vector's entries.
  std::vector<double> tolerances;

  std::vector<Index> columns;  ///< Each entry's predictor.
  std::vector<double> values;
  std::vector<double> errors;   ///< Of the values.
  std::vector<double> centers;  ///< Zero without a bias.

  Index size() const { return std::ssize(ends); }
  Index begin(Index vector) const { return vector ? ends[vector - 1] : 0; }

  /// Adds one of the vectors of `other`, whose predictor j is `places[j]` here.
  void append(const NullSpace& other, Index vector, const std::vector<Index>& places);
};

/// Sets `out` for each row, to whether its prediction is the same for all coefficients that fit the
/// data equally well. A row is not refused for a NaN.
void estimable_rows(const Table& x, const NullSpace& null_space, bool* out);

/// Likewise for each column of `functions`, which has a multiplier for the bias, if there is an
/// `intercept`, and then one for each predictor.
void estimable_functions(const Matrix<double>& functions, bool intercept,
                         const NullSpace& null_space, bool* out);

}  // namespace leastwise
