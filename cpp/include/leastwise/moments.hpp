// The summary of rows that every linear model needs, built in one pass.
#pragma once

#include <span>

#include "leastwise/data.hpp"

namespace leastwise {

/// The count, weighted means and centred cross-products of `[X y]`. `Scalar` is `double` or
/// `DoubleDouble`.
///
/// Column j is stored times `scale[j]` and the weights times `weight_scale`. These are powers of
/// two (the last, of four), and are 1 unless squares would leave the range of a double.
template <class Scalar>
struct Moments {
  Index rows = 0;  ///< Of positive weight.
  Index responses = 1;
  DoubleDouble weight;    ///< Σw, scaled.
  double log_weight = 0;  ///< Σ log w, not scaled.
  double weight_scale = 1;
  std::vector<double> scale;
  std::vector<DoubleDouble> mean;
  Matrix<Scalar> products;  ///< Σ w (xᵢ − meanᵢ)(xⱼ − meanⱼ), in the lower triangle only.
  /// The rounding error of `products(i, j)` is at most about `error[i] * error[j]`.
  std::vector<double> error;
  /// The relative rounding that each column's values carry from the type they were stored in.
  std::vector<double> noise;

  Index width() const { return static_cast<Index>(mean.size()); }
  Index predictors() const { return width() - responses; }
};

using ExtendedMoments = Moments<DoubleDouble>;

/// Reads the rows once. Throws `NotFinite`, or `std::invalid_argument` for a bad weight.
template <class Scalar>
Moments<Scalar> compute_moments(const Dataset& data);

/// The moments of each of `count` groups, such as folds, in one pass. `groups[i]` is the group of
/// the table's row i. A group may be empty.
template <class Scalar>
std::vector<Moments<Scalar>> compute_moments(const Dataset& data, const std::int32_t* groups,
                                             Index count);

/// Rows in memory, as consecutive batches of the same columns. A `NotFinite` counts its rows within
/// the first batch at fault.
using Batches = std::span<const Dataset>;

/// The moments of each group of the batches' rows, or of all of them if `groups` is null.
template <class Scalar>
std::vector<Moments<Scalar>> merged_moments(Batches batches, const std::int32_t* groups = nullptr,
                                            Index count = 1);

/// The moments of the columns at `places`, where −1 is a column of zeros.
ExtendedMoments take_columns(const ExtendedMoments& from, std::span<const Index> places,
                             Index responses);

/// Adds `other`'s rows to `moments` (Chan, Golub and LeVeque 1983). Either may have no rows.
/// Each side stays centred on its own mean, so a large offset costs no digits.
template <class Scalar>
void merge(Moments<Scalar>& moments, const Moments<Scalar>& other);

/// Flags each row that has NaN in any column. Throws `NotFinite` for an infinity.
std::vector<std::uint8_t> rows_with_gaps(const Table& table);

/// The table's values as every pass reads them. Throws `NotFinite`.
Matrix<double> copy_values(const Table& table);

}  // namespace leastwise
