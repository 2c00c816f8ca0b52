#include "leastwise/labels.hpp"

#include <numeric>

#include "kernels/hashing.hpp"
#include "kernels/sweep.hpp"

namespace leastwise {
namespace {

template <class HashOf, class Equal>
std::vector<Index> assign_codes(Index count, std::int32_t* codes, const HashOf& hash_of,
                                const Equal& equal) {
  Slots slots;
  std::vector<Index> first_rows;
  for (Index i = 0; i < count; ++i) {
    if (i % (1 << 18) == 0) check_interrupt();
    const std::uint64_t hash = hash_of(i);
    auto& slot = slots.find(hash, [&](std::int32_t code) { return equal(i, first_rows[code]); });
    codes[i] = slot.code;
    if (slot.code >= 0) continue;
    codes[i] = next_code(first_rows.size());
    slot = {hash, codes[i]};
    first_rows.push_back(i);
    slots.make_room(first_rows.size());
  }
  return first_rows;
}

/// `mix` is one to one, so equal hashes of single words need no second look.
template <class Word>
std::vector<Index> code_words(const char* labels, Index count, Index stride, std::int32_t* codes) {
  return assign_codes(
      count, codes, [=](Index i) { return mix(word_at<Word>(labels + i * stride)); },
      [](Index, Index) { return true; });
}

}  // namespace

std::vector<std::uint8_t> used_levels(std::span<const std::int32_t> codes, Index levels) {
  std::vector<std::uint8_t> used(levels + 1);
  std::uint8_t* const flags = used.data();
  const auto gap = static_cast<std::uint32_t>(levels);
  // The first rows usually show every level.
  const auto head = codes.first(std::min<std::size_t>(codes.size(), 4096));
  for (const auto part : {head, codes.subspan(head.size())}) {
    for (const std::int32_t code : part) flags[std::min(static_cast<std::uint32_t>(code), gap)] = 1;
    if (std::find(flags, flags + levels, 0) == flags + levels) break;
  }
  used.pop_back();
  return used;
}

std::vector<Index> rank_integers(const Column& integers, Index count, std::int32_t* codes) {
  if (count == 0) return {};
  const Table rows{count, {}};
  double values[panel_step];
  read_column(rows, integers, 0, 1, values);
  const double origin = values[0];
  const double reach = std::min(2.0 * static_cast<double>(count) + 256, 0x1p29);
  if (std::abs(origin) > 0x1p52) return {};
  // One read gives each value's distance from the first, held within `reach`.
  std::int32_t low = 0, high = 0;
  Sweep(count, 1, 0)
      .reduce(
          [&](const Chunk& chunk) {
            double values[Sweep::longest_panel];
            std::int32_t least = 0, most = 0;
            chunk.for_each_panel([&](Index first, Index size) {
              read_column(rows, integers, first, size, values);
              for (Index i = 0; i < size; ++i) {
                const auto code = static_cast<std::int32_t>(
                    std::min(std::max(values[i] - origin, -reach), reach));
                codes[first + i] = code;
                least = std::min(least, code);
                most = std::max(most, code);
              }
            });
            return std::pair(least, most);
          },
          [&](auto range) {
            low = std::min(low, range.first), high = std::max(high, range.second);
          });
  if (high - low >= reach) return {};

  for (Index i = 0; low != 0 && i < count; ++i) codes[i] -= low;
  const std::vector<std::uint8_t> used =
      used_levels({codes, static_cast<std::size_t>(count)}, high - low + 1);
  std::vector<Index> levels;
  for (Index k = 0; k < std::ssize(used); ++k)
    if (used[k]) levels.push_back(static_cast<Index>(origin) + low + k);
  if (levels.size() == used.size()) return levels;
  std::vector<std::int32_t> ranks(used.size());
  std::exclusive_scan(used.begin(), used.end(), ranks.begin(), 0);
  for (Index i = 0; i < count; ++i) codes[i] = ranks[codes[i]];
  return levels;
}

std::vector<Index> code_labels(const void* labels, Index count, Index stride, Index size,
                               std::int32_t* codes) {
  const char* const bytes = static_cast<const char*>(labels);
  if (size == 8) return code_words<std::uint64_t>(bytes, count, stride, codes);
  if (size == 4) return code_words<std::uint32_t>(bytes, count, stride, codes);
  if (size == 1) return code_words<std::uint8_t>(bytes, count, stride, codes);
  return assign_codes(
      count, codes, [=](Index i) { return hash_bytes(bytes + i * stride, size); },
      [=](Index i, Index j) {
        return std::memcmp(bytes + i * stride, bytes + j * stride, size) == 0;
      });
}

}  // namespace leastwise
