// The inverse of a Gram matrix, with its factor eliminated first.
#pragma once

#include "leastwise/gram.hpp"

namespace leastwise {

/// The inverse, as `root · rootᵀ` plus one term for each level. Flat directions are left out.
struct Inverse {
  Inverse() = default;
  explicit Inverse(const Gram& gram);
  /// From the lower triangle of a matrix with no levels.
  explicit Inverse(Matrix<double> gram) : Inverse(Gram{std::move(gram)}) {}

  bool singular() const { return rank < root.rows(); }
  std::vector<double> times(const std::vector<double>& values) const;
  /// The sum of the inverse's diagonal.
  double trace() const;

  Matrix<double> root;  ///< Upper triangular if there are no levels.
  /// Level j adds u uᵀ, with u = level_root[j] · (eⱼ + center[j] · e₀). Both are empty without
  /// levels, and otherwise have an entry for every column.
  std::vector<double> level_root;
  std::vector<double> center;
  Index rank = 0;
  double log_determinant = 0;  ///< Of the Gram.
  double amplification = 0;    ///< Of its rounding errors; infinite if it is singular.
};

}  // namespace leastwise
