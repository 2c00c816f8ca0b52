// A separate least-squares fit for each group of rows.
#pragma once

#include "leastwise/least_squares.hpp"
#include "leastwise/timeline.hpp"

namespace leastwise {

/// The members of `LeastSquaresFit`, with a column or an entry for each group.
struct GroupedFit {
  Matrix<double> coefficients;
  Matrix<double> center;
  Matrix<double> unit_errors;
  std::vector<double> level, residual_rms, total_rms, root_weight, digits;
  std::vector<Index> rows, rank;
  NullSpace null_space = {};            ///< The vectors of all groups that dropped a column.
  std::vector<Index> null_groups = {};  ///< Each vector's group, in increasing order.

  /// A view for `predict_by_group`, valid while this fit lives.
  LinearFunction function() const {
    return {{center.data(), static_cast<std::size_t>(center.size())},
            level,
            coefficients.data() + coefficients.rows() - center.rows(),
            coefficients.rows()};
  }
};

/// What sandwich errors need beyond the fit.
struct GroupRoots {
  /// A column for each group: `center_root`, and then each row of `root`. Each
  /// of those is padded with zeros to a multiple of 8.
  Matrix<double> values;
};

/// Fits one response in each of `count` groups, none of them empty. `groups[i]` is the group of the
/// table's row i. Each group gets what `least_squares` gives for its rows alone, unless it has
/// fewer rows than terms: such a fit would give its rows away, so all but their count is NaN.
GroupedFit least_squares_by_group(const Dataset& data, std::span<const std::int32_t> groups,
                                  Index count, const LeastSquaresOptions& options = {},
                                  GroupRoots* roots = nullptr);

/// The same from each group's moments.
GroupedFit least_squares_by_group(std::span<const ExtendedMoments* const> groups,
                                  const LeastSquaresOptions& options = {},
                                  GroupRoots* roots = nullptr);

struct InfluenceOptions {
  bool squared = false;
  int leverage_power = 0;             ///< As in `RowMeatOptions`.
  const double* frequency = nullptr;  ///< How many times each row occurs.
};

/// Adds up by cell each row's influence on its own group's coefficients, w · r · (XᵀWX)⁻¹ x, in
/// units of the unit errors times √(Σ w r²): terms × cells. A sandwich's diagonal is a sum of
/// squares of these, in which nothing cancels. The weights are those of one copy of a row.
Matrix<double> influence_sums(const Dataset& data, const std::int32_t* groups,
                              const GroupedFit& fit, const GroupRoots& roots,
                              const std::int32_t* cells, Index count,
                              const InfluenceOptions& options = {});

/// The diagonal of `bartlett_meat` for each series, with its own lags: `height` × series. `terms`
/// has a column of `height` values for each row.
Matrix<double> bartlett_squares(const double* terms, Index height, const Timeline& timeline,
                                const Index* lags);

/// Writes each row's prediction by its own group's function, or NaN if its group is negative.
/// `h` has a centre, a level and slopes for each group in turn.
void predict_by_group(const Table& x, std::span<const std::int32_t> groups, const LinearFunction& h,
                      double* out);

/// Does `estimable_rows` for each row, by its own group's null space.
void estimable_by_group(const Table& x, std::span<const std::int32_t> groups, const GroupedFit& fit,
                        bool* out);

}  // namespace leastwise
