// Between a basis's coordinates and the data's units.
#pragma once

#include "leastwise/reweighted.hpp"
#include "linalg/inverse.hpp"
#include "models/reweighted/vectors.hpp"

namespace leastwise::reweighted {

/// The response is read as (y − shift) · scale, where the scale is a power of two.
struct ResponseUnits {
  double shift = 0;
  double scale = 1;
};

/// Least squares with later aliased columns dropped, which is how every model here begins.
LeastSquaresFit pilot_fit(const Dataset& data, bool intercept, bool eliminate = true);
LeastSquaresFit pilot_fit(ExtendedMoments moments, bool intercept);

/// The function zᵀθ and the covariance `root · rootᵀ`, in the data's units.
Solution solution_of(const Basis& basis, const Vector& theta, const Matrix<double>& root = {},
                     ResponseUnits units = {});

/// Likewise, where the covariance may have an eliminated factor.
Solution solution_of(const Basis& basis, const Vector& theta, const Inverse& inverse);

/// The slopes of zᵀθ on the kept columns, scaled but not whitened.
Vector scaled_slopes(const Basis& basis, const double* theta);

/// The coordinates of a function of all predictors, whose slopes outside the basis are ignored.
Vector coordinates_of(const Basis& basis, const LinearFunction& h, ResponseUnits units = {});

/// The same basis, without whitening, on some of its predictors. These are positions in `kept`.
Basis narrowed(const Basis& basis, const std::vector<Index>& positions);

/// The basis of a fit to the kept columns of `basis` alone.
Basis refined(const Basis& basis, const LeastSquaresFit& fit);

}  // namespace leastwise::reweighted
