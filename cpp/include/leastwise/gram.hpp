// The cross-products of a design's columns, in which one factor costs only its levels.
#pragma once

#include "leastwise/data.hpp"

namespace leastwise {

/// Σ w z zᵀ. No row has two levels of one factor, so a factor's own block is diagonal, and that of
/// the largest factor is stored so.
struct Gram {
  Matrix<double> others;  ///< Among the columns that are not levels, in the lower triangle.
  Index first_level = 0;  ///< The levels are consecutive columns.
  /// A column for each level: its products with the other columns, and then with itself.
  Matrix<double> by_level = {};
  /// Centring would fill the diagonal block, so it is put off: column j of z is the stored one
  /// minus `center[j]` times column 0, the bias. Empty for zeros.
  std::vector<double> center = {};

  Index levels() const { return by_level.columns(); }
  Index size() const { return others.rows() + levels(); }

  /// The whole matrix, in its lower triangle.
  Matrix<double> dense() const;

  /// Adds the products of other rows. Either side may be empty.
  void add(const Gram& other);
};

}  // namespace leastwise
