// Turning labels into the codes that dummy columns, clusters and groups are made from.
#pragma once

#include <span>

#include "leastwise/data.hpp"

namespace leastwise {

/// Numbers `count` labels of `size` bytes, `stride` bytes apart, in order of first appearance.
/// Labels are equal if their bytes are. Writes `codes`, and returns each code's first row.
std::vector<Index> code_labels(const void* labels, Index count, Index stride, Index size,
                               std::int32_t* codes);

/// Numbers a column of integers in increasing order, and returns the distinct ones. It returns
/// none, and leaves them to `code_labels`, if they are too far apart to index a table.
std::vector<Index> rank_integers(const Column& integers, Index count, std::int32_t* codes);

/// Flags the levels, of `levels`, that some of the codes have.
std::vector<std::uint8_t> used_levels(std::span<const std::int32_t> codes, Index levels);

}  // namespace leastwise
