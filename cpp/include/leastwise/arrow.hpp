// Codes text that is laid out as in Apache Arrow, as that of Polars and pandas also is.
#pragma once

#include <span>
#include <string_view>

#include "leastwise/data.hpp"

namespace leastwise::arrow {

/// One chunk of a column. The layout is that of `ArrowArray` in Arrow's C data interface.
struct Chunk {
  std::int64_t length, null_count, offset, n_buffers, n_children;
  const void** buffers;
  Chunk** children;
  Chunk* dictionary;
  void (*release)(Chunk*);
  void* private_data;

  /// An unknown count of nulls is negative.
  bool may_have_nulls() const { return null_count != 0 && buffers[0]; }
  bool bit(int buffer, Index row) const {
    return static_cast<const std::uint8_t*>(buffers[buffer])[(offset + row) >> 3] >>
               ((offset + row) & 7) &
           1;
  }
  bool is_null(Index row) const { return may_have_nulls() && !bit(0, row); }
  template <class T>
  const T* values() const {
    return static_cast<const T*>(buffers[1]) + offset;
  }
};

enum class Text { offsets32, offsets64, views };

/// Writes each row's position among the levels, or −1 for a null. Returns the levels, which point
/// into the chunks, in the order of their code points.
std::vector<std::string_view> code_text(std::span<const Chunk> chunks, Text layout,
                                        std::int32_t* codes);

}  // namespace leastwise::arrow
