// The linear system of an elastic net whose active columns and signs are known.
#pragma once

#include "leastwise/shrinkage.hpp"
#include "models/shrinkage/cholesky.hpp"

namespace leastwise {

/// H = ZᵀZ + penalty · diag(ridge), over a changing list of columns.
///
/// H is factored as it stands until the columns far outnumber the rows. From then on the system is
/// solved in the space of the rows (Woodbury's identity), so that no matrix grows with the columns.
class NewtonSystem {
 public:
  /// `ridge` has an entry for each predictor, or none for the lasso. Both must outlive this.
  /// `columns` are those that may ever be members.
  NewtonSystem(const Quadratic& problem, std::span<const double> ridge,
               std::span<const Index> columns);

  const std::vector<Index>& members() const { return members_; }

  void set_penalty(double penalty);

  /// Appends columns. Those that nearly depend on members are skipped, except the first `forced`.
  void append(std::span<const Index> columns, Index forced);

  void remove(Index position);

  /// Overwrites `values`, one for each member, with H⁻¹ times them.
  void solve(double* values);

  /// Near 0 if the members are nearly dependent, and 1 if they are orthogonal.
  double least_pivot() const { return in_row_space_ ? 1 : factor_.least_pivot(); }

  bool in_row_space() const { return in_row_space_; }

 private:
  /// Sets column k of `out` to the products of `columns[k]` with the members, and then `columns`.
  void products(std::span<const Index> columns, Matrix<double>& out) const;
  void keep_products(const double* offered, Index before, unsigned taken, Index k);
  void add_to_row_gram(std::span<const Index> columns, double sign);
  void refresh();

  const Quadratic& problem_;
  std::span<const double> ridge_;
  bool all_have_ridge_;
  double penalty_ = 0;
  std::vector<Index> members_;
  UpdatedCholesky factor_;
  bool stale_ = false;
  /// With a ridge, the upper triangle of ZᵀZ, from which each new penalty is factored.
  std::vector<std::vector<double>> gram_;

  bool in_row_space_ = false;
  Matrix<double> row_gram_;  ///< Z diag(1 / ridge) Zᵀ, in its upper triangle.
};

}  // namespace leastwise
