// What the iteratively reweighted models share: their coordinates and their sums.
#pragma once

#include "leastwise/gram.hpp"
#include "leastwise/least_squares.hpp"

namespace leastwise {

/// The coordinates that iterations work in, which have no units and are well conditioned. A row x
/// becomes z = [1, ((x − center) · scale) · whitening], over the kept predictors.
struct Basis {
  bool intercept = true;
  Index predictors = 0;  ///< In the table, kept or not.
  std::vector<Index> kept;
  std::vector<double> center;
  std::vector<double> scale;           ///< Powers of two.
  Matrix<double> whitening;            ///< Upper triangular, among the `whitened` columns.
  std::vector<double> deviation = {};  ///< Of each scaled column. Passes do not need it.
  std::vector<Index> whitened = {};    ///< Positions in `kept`; none where scaling is enough.

  Index width() const { return std::ssize(kept); }
  Index rank() const { return intercept + width(); }
};

/// The basis for the rows and weights of `fit`, without its aliased columns.
Basis basis_of(const LeastSquaresFit& fit);

/// What one pass tells about a loss Σ f(zᵀθ) near θ. Sums over separate rows add up.
struct Sums {
  double loss = 0;
  std::vector<double> score;  ///< Minus the gradient.
  Gram curvature;             ///< The Hessian or a stand-in for it, or empty.
  std::vector<double> drift;  ///< The score's derivative in the loss's own parameter, or empty.
  std::vector<double> reach;  ///< The largest magnitude of each coordinate of z, or empty.

  void add(const Sums& other);
};

/// The same for a pass that evaluates several linear functions in one read of the rows.
struct SeveralSums {
  std::vector<double> totals;  ///< Such as losses.
  std::vector<double> scores;  ///< One function's after another's.
  std::vector<Gram> curvatures;
  std::vector<double> drift;
  std::vector<double> reach;

  /// Either side may be empty.
  void add(const SeveralSums& other);
};

}  // namespace leastwise
