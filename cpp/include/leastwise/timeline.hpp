// Where rows stand in time.
#pragma once

#include <span>

#include "leastwise/data.hpp"

namespace leastwise {

/// A view of rows that come series by series, each in time order.
struct Timeline {
  std::span<const Index> ends;   ///< One past each series' last row, increasing.
  const Index* times = nullptr;  ///< Of each row. Null means that time counts the rows.

  Index time(Index row) const { return times ? times[row] : row; }

  /// Throws `std::invalid_argument` unless this describes `rows` rows.
  void check(Index rows) const;
};

/// The order that sorts rows by series, then by time, and keeps the order of ties.
struct TimeOrder {
  Matrix<Index> rows;   ///< One column, or none if the rows are in order already.
  Matrix<Index> times;  ///< Likewise, in the new order.
  std::vector<Index> ends;
  /// The first position, in the new order, whose time its series has had before; or −1.
  Index repeat = -1;
};

/// `series[i]` is below `count`. Null means one series, and null `times`, the rows' own order.
TimeOrder order_in_time(const std::int32_t* series, Index count, const Index* times, Index rows);

/// Writes, for each row, the row of its series that is `steps` earlier, or −1 if there is none.
/// No time may repeat within a series.
void find_earlier(const Timeline& timeline, Index steps, Index* out);

}  // namespace leastwise
