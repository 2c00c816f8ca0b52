#include "leastwise/groups.hpp"

#include <bit>
#include <numeric>

#include "runtime/parallel.hpp"

namespace leastwise {
namespace {

constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;

/// The output function of SplitMix64 (Steele, Lea and Flood 2014).
std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace

Index number_groups(std::span<const Index> labels, std::int32_t* out) {
  Index least = 0, most = 0;
  for (const Index label : labels) least = std::min(least, label), most = std::max(most, label);
  if (least < 0) throw std::invalid_argument("A label is negative.");
  // Small labels index the table directly. Others are hashed, with linear probing.
  const std::size_t hashed_size = std::bit_ceil(2 * labels.size() + 1);
  const bool direct = static_cast<std::size_t>(most) < 2 * hashed_size;
  std::vector<std::int32_t> table(direct ? most + 1 : hashed_size, -1);
  std::vector<Index> seen;
  for (const Index label : labels) {
    std::size_t slot = direct ? label : mix(label) & (hashed_size - 1);
    while (!direct && table[slot] >= 0 && seen[table[slot]] != label)
      slot = (slot + 1) & (hashed_size - 1);
    if (table[slot] < 0) {
      if (seen.size() == INT32_MAX) throw TooLarge("There are more than 2³¹ groups.");
      table[slot] = static_cast<std::int32_t>(seen.size());
      seen.push_back(label);
    }
    *out++ = table[slot];
  }
  return std::ssize(seen);
}

void deal_folds(Index first, Index count, Index folds, std::uint64_t seed, std::int32_t* out) {
  if (first < 0 || folds < 1 || folds > INT32_MAX)
    throw std::invalid_argument("The folds are out of range.");
  const std::uint64_t stream = mix(seed + golden);
  parallel_ranges(count, std::max<Index>(folds, 1 << 16), [&](Index begin, Index end) {
    std::vector<std::int32_t> order(folds);
    for (Index run = (first + begin) / folds * folds; run < first + end; run += folds) {
      for (Index i = 0; i < folds; ++i) {
        const std::uint64_t random = mix(stream + golden * static_cast<std::uint64_t>(run + i));
        const auto j = ((random >> 32) * static_cast<std::uint64_t>(i + 1)) >> 32;
        order[i] = order[j];
        order[j] = static_cast<std::int32_t>(i);
      }
      for (Index i = std::max(run, first + begin); i < std::min(run + folds, first + end); ++i)
        out[i - first] = order[i - run];
    }
  });
}

void add_by_group(const double* sums, Index height, std::span<const std::int32_t> groups,
                  Index count, double* totals) {
  for (const Index group : groups) {
    if (group < 0 || group >= count) throw std::invalid_argument("A group is out of range.");
    for (Index i = 0; i < height; ++i) totals[group * height + i] += *sums++;
  }
}

}  // namespace leastwise
