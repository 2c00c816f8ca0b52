// All that the core asks of the operating system.
#pragma once

#include <cstddef>
#include <string>

namespace leastwise::os {

/// The CPUs that this process may use, within its container's quota. At least 1.
int usable_cpus();

/// The bytes of memory that are installed, or the container's limit if that is less.
double usable_memory();

/// Hints that an aligned block is best held in huge pages.
void prefer_huge_pages(void* block, std::size_t bytes);

/// Has `handler` run in the child of every later fork.
void on_fork_in_child(void (*handler)());

/// The tightest limits of a process's Linux control groups and their parents. Infinite if none.
struct ContainerLimits {
  double cpus;
  double bytes;
};

/// `root` is the folder that holds `proc` and `sys`.
ContainerLimits container_limits(const std::string& root = "");

}  // namespace leastwise::os
