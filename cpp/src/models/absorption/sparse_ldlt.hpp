// A sparse LDLᵀ that goes as far as it can afford, as a preconditioner.
#pragma once

#include <span>

#include "kernels/simd.hpp"

namespace leastwise {

/// A symmetric matrix by columns, with both triangles and the whole diagonal.
struct SparseSymmetric {
  std::vector<int> starts{0};
  std::vector<int> rows;
  std::vector<double> values;
};

/// Eliminates in minimum-degree order, but leaves a column that would have more than `most_entries`
/// and those that depend on it. What remains of them counts as its diagonal. So chains and trees
/// are solved exactly, and a well-connected core is left to conjugate gradients.
class SparseLdlt {
 public:
  /// The matrix may be singular. A pivot that is tiny beside its `typical` size is given that size.
  SparseLdlt(const SparseSymmetric& matrix, std::span<const double> typical, Index most_entries);

  /// Solves in place, for a right-hand side in each lane.
  void solve(simd::Vec* values) const;

  Index entries() const { return std::ssize(rows_); }
  bool complete() const { return complete_; }

 private:
  std::vector<int> order_;
  std::vector<Index> starts_;
  std::vector<int> rows_;  ///< Numbered as in the matrix, once the factor is finished.
  std::vector<double> values_;
  std::vector<double> reciprocals_;
  bool complete_ = true;
};

}  // namespace leastwise
