#include "runtime/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <tuple>
#include <utility>

#include "runtime/parallel.hpp"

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

std::string gigabytes(double bytes) { return std::to_string(std::llround(bytes / 1e9)) + " GB"; }

}  // namespace

// Aligning by hand keeps small blocks on malloc's fast path, which aligned allocation leaves.
void* detail::allocate_zeros(std::size_t bytes) {
  const bool huge = bytes >= 2 * huge_page;
  const std::size_t alignment = huge ? huge_page : cache_line;
  const std::size_t padded = (bytes + alignment - 1) / alignment * alignment;
  char* block = static_cast<char*>(huge ? std::calloc(padded + alignment, 1)
                                        : std::malloc(padded + alignment));
  if (!block) throw std::bad_alloc();
  char* aligned = block + alignment - reinterpret_cast<std::uintptr_t>(block) % alignment;
  reinterpret_cast<char**>(aligned)[-1] = block;
#ifdef MADV_HUGEPAGE
  if (huge) madvise(aligned, padded, MADV_HUGEPAGE);
#endif
  if (!huge) return std::memset(aligned, 0, bytes);
  // The kernel clears a page at its first touch, which all the threads can share.
  std::unique_ptr<char, decltype(&std::free)> guard(block, std::free);
  parallel_for(static_cast<Index>(padded / huge_page),
               [=](Index i) { aligned[i * huge_page] = 0; });
  guard.release();
  return aligned;
}

void detail::release(void* memory) noexcept { std::free(static_cast<char**>(memory)[-1]); }

void require_memory(double bytes, std::string_view job) {
  if (bytes < 1e8) return;
  const double installed =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (bytes > installed)
    throw TooLarge("The problem is too large for memory: " + std::string(job) + " needs " +
                   gigabytes(bytes) + ", and this machine has " + gigabytes(installed) + ".");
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
