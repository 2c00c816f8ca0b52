// The covariances' passes where most columns are factors or sparse. Whitening would fill each row,
// so the rows' products are summed first and whitened once.
#pragma once

#include "leastwise/covariance.hpp"

namespace leastwise {

/// Whether these routes are quicker than reading each row in full.
bool suits_non_zeros(const Table& x);

/// Σ factor² · z zᵀ; or nothing if the columns are too nearly dependent to whiten afterwards.
std::optional<Matrix<double>> meat_from_non_zeros(const Table& x, const Whitening& whitening,
                                                  const double* factors);

/// As `row_variances`, but returns the positions of the rows whose terms cancel too much to count.
std::vector<Index> variances_from_non_zeros(const Table& x, const Whitening& whitening,
                                            const double* meat, double* out);

/// As `cluster_sums`.
Matrix<double> cluster_sums_from_non_zeros(const Table& x, std::span<const double> center,
                                           const double* scores, const std::int32_t* clusters,
                                           Index count);

}  // namespace leastwise
