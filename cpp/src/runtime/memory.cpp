#include "runtime/memory.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <tuple>
#include <utility>

#include "leastwise/out_of_memory.hpp"
#include "runtime/parallel.hpp"
#include "runtime/system.hpp"

namespace leastwise {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = 2 << 20;
constexpr std::size_t largest_recycled = 3 << 20;

struct SpareBlocks {
  ~SpareBlocks() {
    for (auto [data, bytes] : blocks)
      if (data) detail::release(data);
  }
  std::array<std::pair<double*, std::size_t>, 4> blocks{};
};

thread_local SpareBlocks spare;

/// Such as "1.5 GB". It needs no allocation.
std::array<char, 32> size_in_words(double bytes) {
  const auto [unit, name] = bytes >= 1e9   ? std::pair{1e9, "GB"}
                            : bytes >= 1e6 ? std::pair{1e6, "MB"}
                                           : std::pair{1e3, "kB"};
  std::array<char, 32> text;
  std::snprintf(text.data(), text.size(), "%.*f %s", bytes < 10 * unit, bytes / unit, name);
  return text;
}

}  // namespace

OutOfMemory::OutOfMemory(std::size_t bytes) {
  std::snprintf(message_, sizeof message_, "Out of memory: another %s could not be allocated.",
                size_in_words(static_cast<double>(bytes)).data());
}

// Aligning by hand keeps small blocks on malloc's fast path, which aligned allocation leaves.
void* detail::allocate_zeros(std::size_t bytes) {
  const bool huge = bytes >= 2 * huge_page;
  const std::size_t alignment = huge ? huge_page : cache_line;
  const std::size_t padded = (bytes + alignment - 1) / alignment * alignment;
  char* block = static_cast<char*>(huge ? std::calloc(padded + alignment, 1)
                                        : std::malloc(padded + alignment));
  if (!block) throw OutOfMemory(bytes);
  char* aligned = block + alignment - reinterpret_cast<std::uintptr_t>(block) % alignment;
  reinterpret_cast<char**>(aligned)[-1] = block;
  if (!huge) return std::memset(aligned, 0, bytes);
  os::prefer_huge_pages(aligned, padded);
  // The kernel clears a page at its first touch, which all the threads can share.
  std::unique_ptr<char, decltype(&std::free)> guard(block, std::free);
  parallel_for(static_cast<Index>(padded / huge_page),
               [=](Index i) { aligned[i * huge_page] = 0; });
  guard.release();
  return aligned;
}

void detail::release(void* memory) noexcept { std::free(static_cast<char**>(memory)[-1]); }

void require_memory(double bytes, std::string_view job) {
  if (bytes < 32e6) return;  // asking the system would slow a small fit
  if (const double usable = os::usable_memory(); bytes > usable)
    throw TooLarge("The problem is too large for memory: " + std::string(job) + " needs " +
                   size_in_words(bytes).data() + ", and this machine or container has " +
                   size_in_words(usable).data() + ".");
}

void Scratch::prepare_thread() { [[maybe_unused]] const void* volatile used = &spare; }

Scratch::Scratch(Index doubles) : bytes_(static_cast<std::size_t>(doubles) * sizeof(double)) {
  std::pair<double*, std::size_t>* best = nullptr;
  for (auto& block : spare.blocks)
    if (block.first && block.second >= bytes_ && (!best || block.second < best->second))
      best = &block;
  if (best)
    std::tie(data_, bytes_) = std::exchange(*best, {});
  else
    data_ = static_cast<double*>(detail::allocate_zeros(bytes_));
}

Scratch::~Scratch() {
  std::pair block{data_, bytes_};
  if (bytes_ <= largest_recycled)
    for (auto& kept : spare.blocks)
      if (!kept.first || kept.second < block.second) std::swap(kept, block);
  if (block.first) detail::release(block.first);
}

}  // namespace leastwise
