// From columns of any type and layout to panels.
#pragma once

#include <span>

#include "kernels/panel.hpp"

namespace leastwise {

/// Packs a table's rows, as (x · scale[j] − shift[j]) · row_factor[i]. It is safe to share between
/// threads, and refers to its arguments, which must outlive it.
class Reader {
 public:
  /// An empty `shift` means zeros, and an empty `scale`, ones.
  explicit Reader(const Table& table, std::span<const double> shift = {},
                  std::span<const double> scale = {});

  /// Fills the first `table.width()` columns of `panel` with the rows from `first` on.
  /// `row_factor`, if given, is padded like a panel's column.
  void read(Index first, const PanelView& panel, const double* row_factor = nullptr) const;

  /// Likewise, but only the columns from `begin` to `end`, so that threads can share a panel.
  void read_columns(Index first, const PanelView& panel, const double* row_factor, Index begin,
                    Index end) const;

  /// Adds to `ahead` the memory of `count` rows from `first`, for loops over `loop_rows` rows.
  void look_ahead(Index first, Index count, Index loop_rows, Lookahead& ahead) const;

 private:
  /// Columns that are adjacent within each row, or are in order in one sparse matrix, or else a
  /// single column.
  struct Run {
    Index begin;
    Index end;
    std::vector<std::int32_t> places;  ///< In the table, of each column of the sparse matrix.
  };

  /// `transform_at(j, offset)` is column j's, for the panel's rows from `offset` on.
  template <class TransformAt>
  void pack(Index first, const PanelView& panel, const TransformAt& transform_at, Index begin,
            Index end) const;

  const Table& table_;
  std::span<const double> shift_;
  std::span<const double> scale_;
  std::vector<Run> runs_;
};

/// Reads `count` rows of one more column of `table`, such as its weights, into `out`, and pads it.
void read_column(const Table& table, const Column& column, Index first, Index count, double* out);

/// In bytes.
Index size_of(Type type);

/// A bound on the relative rounding in values of this type, after the few operations, or the trip
/// through 15-digit text, that real columns have had.
double input_noise(Type type);

}  // namespace leastwise
