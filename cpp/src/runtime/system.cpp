#include "runtime/system.hpp"

#ifdef _WIN32
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
#else
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <thread>

namespace leastwise::os {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

/// The start of a file, or nothing if it cannot be read.
std::string read_text(const std::string& path) {
  char text[8192];
  std::FILE* file = std::fopen(path.c_str(), "r");
  if (!file) return {};
  const std::size_t length = std::fread(text, 1, sizeof text, file);
  std::fclose(file);
  return {text, length};
}

/// Files say "max" or −1 where there is no limit.
double limit_in(const std::string& text) {
  const long long value = std::strtoll(text.c_str(), nullptr, 10);
  return value > 0 ? static_cast<double>(value) : unlimited;
}

/// Reads the files of both versions of control groups, since only one's will exist.
void tighten(ContainerLimits& limits, const std::string& folder) {
  for (const char* name : {"/memory.max", "/memory.limit_in_bytes"})
    limits.bytes = std::min(limits.bytes, limit_in(read_text(folder + name)));
  std::string share = read_text(folder + "/cpu.max");  // "quota period"
  if (share.empty())
    share =
        read_text(folder + "/cpu.cfs_quota_us") + " " + read_text(folder + "/cpu.cfs_period_us");
  const double period = limit_in(share.substr(share.find(' ') + 1));
  if (period < unlimited) limits.cpus = std::min(limits.cpus, limit_in(share) / period);
}

}  // namespace

ContainerLimits container_limits(const std::string& root) {
  ContainerLimits limits{unlimited, unlimited};
  // Each line is "number:controllers:path". Version 2 has no controllers.
  const std::string groups = read_text(root + "/proc/self/cgroup");
  for (std::size_t start = 0, end; (end = groups.find('\n', start)) != groups.npos;
       start = end + 1) {
    const std::size_t first = groups.find(':', start) + 1, second = groups.find(':', first);
    if (second > end) continue;
    const std::string controllers = groups.substr(first, second - first);
    const std::string listed = "," + controllers + ",";
    if (listed != ",," && listed.find(",cpu,") == listed.npos &&
        listed.find(",memory,") == listed.npos)
      continue;
    // A container may see its own group as the top folder, though the path names the host's.
    const std::string top = root + "/sys/fs/cgroup/" + controllers;
    std::string path = groups.substr(second + 1, end - second - 1);
    for (; path.starts_with('/') && path != "/"; path.resize(path.rfind('/')))
      tighten(limits, top + path);
    tighten(limits, top);
  }
  return limits;
}

int usable_cpus() {
  double count = std::thread::hardware_concurrency();
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
  count = std::min(count, std::ceil(container_limits().cpus));
#endif
  return std::max(static_cast<int>(count), 1);
}

double usable_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) ? static_cast<double>(status.ullTotalPhys) : unlimited;
#else
  const double pages = static_cast<double>(sysconf(_SC_PHYS_PAGES));
  return std::min(pages * static_cast<double>(sysconf(_SC_PAGESIZE)), container_limits().bytes);
#endif
}

void prefer_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);
#endif
}

void on_fork_in_child([[maybe_unused]] void (*handler)()) {
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, handler);
#endif
}

}  // namespace leastwise::os
