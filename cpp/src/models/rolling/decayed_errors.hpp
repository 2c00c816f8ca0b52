// Standard errors under decaying weights. Those are not inverse variances, so the errors of
// weighted least squares would shrink towards zero as old rows pile up.
#pragma once

#include "models/least_squares/lane_solver.hpp"

namespace leastwise::rolling {

/// With A the Gram under the decays d and B that under d², the covariance is σ² A⁻¹ B A⁻¹, and the
/// residual sum of squares has the mean σ² (Σd − tr A⁻¹B).
template <class Number>
class DecayedErrors {
 public:
  using Vec = simd::Vec;
  using Moments = LaneMoments<Number>;

  explicit DecayedErrors(Index predictors) : p_(predictors), gap_(p_), column_(p_), image_(p_) {}

  /// Writes the variances of the bias, if there is one, and of the slopes.
  [[gnu::noinline]] void find(const LaneSolver<Number>& solver, const Moments& once,
                              const Moments& twice, bool intercept, Vec* variances) {
    using simd::rounded;
    for (Index j = 0; j < p_; ++j)
      gap_[j] = simd::difference<Number>(twice.means()[j], once.means()[j]);
    const Number share = simd::widened<Number>(simd::broadcast(1)) / once.weight();
    Number trace = intercept ? twice.weight() * share : Number{};
    for (Index j = 0; j < p_; ++j) {
      for (Index k = 0; k < p_; ++k)
        column_[k] = k < j    ? Number{}
                     : k == j ? solver.reciprocal(k)
                              : solver.inverse(k, j) * solver.reciprocal(k);
      variances[intercept + j] = variance_of(solver, twice, Number{});
      trace = trace + image_[j];
    }
    if (intercept) {
      for (Index k = 0; k < p_; ++k) column_[k] = -(solver.whitened_mean(k) * solver.reciprocal(k));
      variances[0] = variance_of(solver, twice, share);
    }
    const Vec freedom = twice.count() - rounded(trace);
    const Vec noise =
        freedom > 1e-9 * twice.count() ? solver.residual_squares / freedom : simd::broadcast(NAN);
    for (Index j = 0; j < p_ + intercept; ++j) variances[j] *= noise;
  }

 private:
  /// The variance of the estimate in which a row counts `constant + (x − mean) · v` times its
  /// weight, where v = L⁻ᵀ `column_`. It leaves B v, about the same mean, in `image_`.
  Vec variance_of(const LaneSolver<Number>& solver, const Moments& twice, Number constant) {
    using simd::multiply_add;
    Number along = constant, sum{};
    for (Index i = 0; i < p_; ++i) {
      for (Index k = i + 1; k < p_; ++k)
        column_[i] = multiply_add(solver.inverse(k, i), column_[k], column_[i]);
      along = multiply_add(gap_[i], column_[i], along);
    }
    const Number* const lower = twice.products();
    const Number weighted = along * twice.weight();
    for (Index i = 0; i < p_; ++i) {
      Number image{};
      for (Index k = 0; k <= i; ++k)
        image = multiply_add(lower[triangle(i) + k], column_[k], image);
      for (Index k = i + 1; k < p_; ++k)
        image = multiply_add(lower[triangle(k) + i], column_[k], image);
      sum = multiply_add(image, column_[i], sum);
      image_[i] = multiply_add(weighted, gap_[i], image);
    }
    return simd::rounded(multiply_add(weighted, along, sum));
  }

  Index p_;
  std::vector<Number> gap_, column_, image_;
};

}  // namespace leastwise::rolling
