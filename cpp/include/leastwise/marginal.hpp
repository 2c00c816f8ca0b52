// A model's mean response, or its slope, summed over rows that are changed in some way.
#pragma once

#include <span>

#include "leastwise/family.hpp"

namespace leastwise {

/// Values for some of a design's columns. They add up where a column is named twice.
struct Setting {
  std::vector<Index> columns;
  Table values;  ///< With the design's rows and selection.
};

/// What one variable does to a design.
struct Change {
  /// Whether each setting holds the columns' derivatives, and asks for the mean's derivative.
  /// Otherwise it takes the place of the `removed` columns, and asks for the mean.
  bool is_slope = false;
  std::vector<Index> removed;
  std::vector<Setting> settings;
};

/// The rows of a fitted model with K linear predictors.
struct FittedRows {
  Table x;
  std::optional<Column> weights;
  const double* predictors;        ///< Rows × K, with any offset.
  const double* slopes;            ///< Columns of `x` × K.
  std::span<const double> center;  ///< Near the means of those columns.
};

/// Weighted sums over the rows, for the settings of one change after those of another.
struct MarginalSums {
  double weight = 0;
  Matrix<double> values;  ///< K × settings.
  /// Column (setting · K + k) · K + m has the derivatives of value k by predictor m's level at the
  /// centre, and then by its slopes. A removed column's derivative leaves out its centre.
  Matrix<double> gradients;
};

/// With the identity link, what all of a change's settings share is left out of both sums, and
/// neither the columns nor the predictors are read.
MarginalSums marginal_sums(const FittedRows& rows, const Family& family,
                           std::span<const Change> changes);

}  // namespace leastwise
