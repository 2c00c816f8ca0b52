// Leaving out the levels whose effects would fit their rows exactly.
#pragma once

#include "leastwise/levels.hpp"

namespace leastwise {

/// Whether a row's likelihood rises for ever as its predictor falls, as it rises, or neither.
enum class Side : std::uint8_t { low, high, neither };

struct InformativeRows {
  std::vector<Index> rows;  ///< Stored rows; empty unless some were left out.
  Index singletons = 0;
  Index perfect = 0;
};

/// Removes each level that has one row, or all of its rows on one side, until none has. `sides` and
/// `copies`, which may be empty for ones, have an entry for each of the table's rows.
InformativeRows informative_rows(const Table& table, Factors factors, std::span<const Side> sides,
                                 std::span<const double> copies);

}  // namespace leastwise
