// Putting rows into groups: clusters and folds.
#pragma once

#include <span>

#include "leastwise/data.hpp"

namespace leastwise {

/// Numbers labels, which must not be negative, from 0 in order of first appearance. Returns how
/// many different ones there are.
Index number_groups(std::span<const Index> labels, std::int32_t* out);

/// Writes the folds of `count` rows from position `first`. Each consecutive run of `folds` rows is
/// a seeded shuffle of the folds, so they are balanced and do not depend on how rows are batched.
void deal_folds(Index first, Index count, Index folds, std::uint64_t seed, std::int32_t* out);

/// Adds column i of `sums` to column `groups[i]` of `totals`, which has `count` columns. Both are
/// column-major, with `height` rows.
void add_by_group(const double* sums, Index height, std::span<const std::int32_t> groups,
                  Index count, double* totals);

}  // namespace leastwise
