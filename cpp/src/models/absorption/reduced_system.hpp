// The normal equations of the dummies, once the factor with the most levels is eliminated.
//
// With that factor's diagonal block D, the other factors' block B and the pairs C between them, the
// reduced matrix is S = B − Cᵀ D⁻¹ C. For two factors it is a graph's Laplacian.
#pragma once

#include "models/absorption/graph.hpp"
#include "models/absorption/sparse_ldlt.hpp"

namespace leastwise {

class ReducedSystem {
 public:
  /// A number for each level that remains, in each lane.
  using Lanes = Matrix<simd::Vec>;

  /// Refers to the graph. `sums` has the levels' weights in its first row.
  ReducedSystem(const LevelGraph& graph, const Matrix<double>& sums);

  Index size() const { return std::ssize(weights_); }
  /// The diagonal of B.
  const std::vector<double>& weights() const { return weights_; }
  /// The work of one product, and of `formed`, in entries visited.
  double product_cost() const { return static_cast<double>(entries_ + 8 * size()); }
  double forming_cost() const;

  /// The right-hand side for `lanes` rows of `sums`, from row `block`.
  Lanes reduce(const Matrix<double>& sums, Index block) const;

  /// Replaces those rows of `sums` by the effects of all levels.
  void substitute(const Lanes& solution, Matrix<double>& sums, Index block) const;

  Lanes times(const Lanes& v) const;
  std::vector<double> diagonal() const;

  /// S itself, unless it would take far more memory than the graph.
  std::optional<SparseSymmetric> formed() const;

 private:
  /// The pairs of two factors, with each one's first level among those that remain.
  struct Link {
    const Index* starts;
    const std::int32_t* partners;
    const double* weights;
    Index partner_offset;
    Index offset = 0;
    Index levels = 0;
  };

  /// Calls `visit(remaining level, weight)` for each pair of an eliminated level.
  template <class Visit>
  void for_each_pair(Index level, const Visit& visit) const;

  /// Adds up what `add(level, out)` gives for each eliminated level.
  template <class Add>
  Lanes sum_over_eliminated(const Add& add) const;

  /// The number among all levels of one that remains.
  Index original(Index j) const { return j < first_ ? j : j + std::ssize(reciprocals_); }

  Index first_;                      ///< The first eliminated level.
  std::vector<double> reciprocals_;  ///< D⁻¹; zero for a level with no rows.
  std::vector<double> weights_;
  std::vector<Link> eliminated_;  ///< C.
  std::vector<Link> others_;      ///< B, off its diagonal.
  Index entries_ = 0;
};

}  // namespace leastwise
