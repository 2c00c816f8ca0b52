// Leverages, and the middle ("meat") of sandwich covariances.
//
// All of it is in whitened coordinates, where the bread is the identity, so the units and offsets
// of the columns cost no digits. The covariance of the coefficients is root · meat · rootᵀ.
// Per-row arrays follow the table's rows in use. The tables hold predictors only.
#pragma once

#include <memory>
#include <span>

#include "leastwise/timeline.hpp"

namespace leastwise {

/// Maps a row x to z = center_root + (x − center) · (root's slope rows). `LeastSquaresFit` defines
/// the three parts.
struct Whitening {
  std::span<const double> center;
  std::span<const double> center_root;
  const double* root;  ///< Terms × rank, column-major.
  Index terms;
  std::shared_ptr<const void> owner = {};  ///< Of those parts, if nothing else keeps them.

  Index rank() const { return std::ssize(center_root); }
};

/// Writes zᵀ · meat · z for each row, or zᵀz if `meat` is null: times its weight, a row's leverage.
/// A row with NaN gives NaN, as does every row if the rank is zero for want of a root.
void row_variances(const Table& x, const Whitening& whitening, const double* meat, double* out);

/// How HC2 and HC3 inflate the squared scores.
struct RowMeatOptions {
  int leverage_power = 0;             ///< 0, 1 or 2.
  const double* weights = nullptr;    ///< The leverage is h = weight · zᵀz. Null means ones.
  const double* frequency = nullptr;  ///< How many times each row occurs.
};

/// Σ score² · z zᵀ / (1 − h)^power, which adds up over batches. A row of leverage 1 has no residual
/// to learn from, so if the power is not zero it counts at the model's own variance, its weight.
Matrix<double> row_meat(const Table& x, const Whitening& whitening, const double* scores,
                        const RowMeatOptions& options = {});

/// Column g is Σ score · [1, x − center] over cluster g, padded with zeros. Batches merge by adding
/// the columns of the same cluster. Rows whose cluster is negative are skipped.
Matrix<double> cluster_sums(const Table& x, std::span<const double> center, const double* scores,
                            const std::int32_t* clusters, Index count);

/// Σ u uᵀ over the whitened columns u of `cluster_sums`.
Matrix<double> cluster_meat(const Matrix<double>& sums, const Whitening& whitening);

/// Both steps at once. Clusters of one row get no sums of their own, which saves their memory.
Matrix<double> cluster_meat(const Table& x, const Whitening& whitening, const double* scores,
                            const std::int32_t* clusters, Index count);

/// Newey and West (1987): Σ (1 − |s − t| / (lags + 1)) · uₛ uₜᵀ over the pairs of rows of a series
/// whose times have |s − t| ≤ lags, with u = score · z.
Matrix<double> bartlett_meat(const Table& x, const Whitening& whitening, const double* scores,
                             const Timeline& timeline, Index lags);

}  // namespace leastwise
