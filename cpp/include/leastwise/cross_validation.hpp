// The error of least squares on held-out rows.
#pragma once

#include "leastwise/covariance.hpp"
#include "leastwise/predict.hpp"

namespace leastwise {

/// Throws `NotFinite` for NaN or infinity, neither of which held-out rows may have.
void require_finite(const Table& table);

/// Writes (r / (1 − leverage))², the squared error on each row of the least-squares fit without it:
/// rows × responses, column-major. `h` and `whitening` describe the fit of all rows, about one
/// centre. A row whose leverage is too near 1 for that to be accurate gets NaN, and needs a refit.
void leave_one_out_squares(const Dataset& data, const Whitening& whitening, const LinearFunction& h,
                           double* out);

/// Writes y − h(x) for one response, computed in twice the precision: a residual keeps its digits
/// however small it is beside y.
void exact_residuals(const Dataset& data, const LinearFunction& h, double* out);

struct FoldErrors {
  Matrix<double> mean_squares;  ///< Folds × responses: Σ w r² / Σ w over the fold's own rows.
  std::vector<double> weights;  ///< Each fold's Σw.
  std::vector<Index> aliased;   ///< The predictors that some fold's fit dropped.
};

/// Fits least squares without each fold in turn, and measures it on that fold, all from moments.
/// Up to 32 folds take one pass. `folds[i]` is the fold of row i, and no fold may be empty.
FoldErrors least_squares_fold_errors(const Dataset& data, const std::int32_t* folds, Index count,
                                     bool intercept = true);

}  // namespace leastwise
