// Fixed effects: regressing every column on the dummies of some factors, which are never formed.
//
// The slopes of what remains are those of the regression with the dummies (Frisch and Waugh 1933;
// Lovell 1963). With the `level_graph` of the rows:
//
//   absorption = absorb(graph, level_sums(data, factors));
//   effects = effects_of(absorption, factors);
//   fit = least_squares(compute_moments<DoubleDouble>(residualised(data, effects)), absorption);
//
// Each pass merges over batches. To refine, absorb the level sums of the residualised rows.
#pragma once

#include "leastwise/least_squares.hpp"
#include "leastwise/levels.hpp"

namespace leastwise {

/// Weighted sums of z = x · scale − shift, for each column x.
struct LevelSums {
  Matrix<double> sums;  ///< A column for each level: Σw, each Σ w z, and padding.
  std::vector<double> shift;
  std::vector<double> scale;    ///< Powers of two.
  std::vector<double> squares;  ///< Σ w z², over all rows.
  Index factors = 0;
  double weight = 0;  ///< Σw.
};

/// Throws `NotFinite`.
LevelSums level_sums(const Dataset& data, Factors factors);

void merge(LevelSums& sums, LevelSums other);

/// Each column's regression on the dummies. Sizes are root mean squares, in the data's units.
struct Absorption {
  std::vector<Index> levels;
  std::vector<double> level_weights;
  /// A column for each level. Row j + 1 has the effects on column j less `origin[j]`. With three
  /// factors or more, row 0 has random effects that add up to zero in every row of the data.
  Matrix<double> effects;
  std::vector<double> origin;  ///< The mean, where that is far from zero beside the spread.
  std::vector<double> size;    ///< Of each column as it is stored.
  std::vector<double> spread;  ///< The same about its mean.
  /// A bound on the error in the fitted effects. It is orthogonal to the true residuals, so it
  /// enters their cross-products only as a square.
  std::vector<double> error;
  std::vector<double> rounding;  ///< A bound on the error from subtracting them.
};

/// Solves for the effects. With `earlier`, the sums are those of the rows that it residualises, and
/// the result corrects it. Throws `NotConverged`.
Absorption absorb(const LevelGraph& graph, LevelSums sums, const Absorption* earlier = nullptr);

/// What a `Column` subtracts from each of its rows: an origin, and the effects of the row's levels.
struct Effects {
  struct Term {
    const std::int32_t* codes;
    const double* values;  ///< `height` for each level.
  };
  std::vector<Term> terms;  ///< That with the most levels is first.
  const double* origin;
  Index height;
};

/// A view, for rows with these codes.
Effects effects_of(const Absorption& absorption, Factors factors);

/// The same rows, read less their effects. The result refers to `effects`.
Dataset residualised(Dataset data, const Effects& effects);

/// Least squares from the moments of residualised rows. There is no bias. A predictor is aliased
/// if what the effects leave of it is within the rounding of the column as it is stored.
LeastSquaresFit least_squares(ExtendedMoments within, const Absorption& absorption,
                              Aliasing aliasing = Aliasing::drop);

/// A fit's own effects: h(x) = level + (x − center) · slopes + those of the row's levels.
struct FixedEffects {
  std::vector<double> center;
  std::vector<double> level;
  /// Levels × responses; NaN for a level with no rows. Each later factor's first level is 0, in
  /// each group that it forms with the first factor.
  Matrix<double> values;
  /// By level, or empty for one factor. The data determine the sum of some levels' effects only if
  /// these add up to zero, within `null_tolerance`.
  std::vector<double> null_vector;
};

inline constexpr double null_tolerance = 1e-6;

/// `slopes` are those of the absorbed columns, of which the last `slopes.columns()` are responses.
FixedEffects fixed_effects(const Absorption& absorption, const Connections& connections,
                           const Matrix<double>& slopes);

}  // namespace leastwise
