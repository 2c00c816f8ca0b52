#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "../src/runtime/system.hpp"
#include "check.hpp"

namespace {

namespace fs = std::filesystem;

/// The limits of a process on a system that has only these files.
leastwise::os::ContainerLimits limits_with(const std::string& groups,
                                           std::map<std::string, std::string> files) {
  const fs::path root = fs::temp_directory_path() / std::to_string(std::random_device()());
  const auto write = [](const fs::path& path, const std::string& text) {
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write(root / "sys/fs/cgroup" / name, text);
  const auto limits = leastwise::os::container_limits(root.string());
  fs::remove_all(root);
  return limits;
}

}  // namespace

TEST(the_tightest_of_nested_control_groups_counts) {
  const auto limits = limits_with("0::/pod/app", {{"pod/cpu.max", "150000 100000"},
                                                  {"pod/memory.max", "8000000000"},
                                                  {"pod/app/cpu.max", "max 100000"},
                                                  {"pod/app/memory.max", "536870912"},
                                                  {"other/memory.max", "1000"}});
  CHECK(limits.cpus == 1.5 && limits.bytes == 536870912);
}

TEST(a_version_1_container_finds_its_limits_in_the_top_folder) {
  const auto limits = limits_with("5:cpuset:/docker/a\n4:memory:/docker/a\n3:cpu,cpuacct:/docker/a",
                                  {{"cpu,cpuacct/cpu.cfs_quota_us", "100000"},
                                   {"cpu,cpuacct/cpu.cfs_period_us", "50000"},
                                   {"memory/memory.limit_in_bytes", "2000000000"}});
  CHECK(limits.cpus == 2 && limits.bytes == 2e9);
}

TEST(absent_unlimited_and_garbled_control_groups_limit_nothing) {
  for (const char* groups : {"", "nonsense", "0::/", "1:cpu:/", "0::relative"}) {
    const auto limits = limits_with(groups, {{"memory.max", "max"},
                                             {"cpu.max", "garbled"},
                                             {"cpu/cpu.cfs_quota_us", "-1"},
                                             {"cpu/cpu.cfs_period_us", "100000"}});
    CHECK(std::isinf(limits.cpus) && std::isinf(limits.bytes));
  }
}
