#include <gmock/gmock.h>

#include <preheat/detail/core/container.hpp>
#include <preheat/detail/core/file.hpp>

#include "support/scratch.hpp"

namespace preheat::testing {
namespace {

std::size_t threads_within(const std::vector<std::pair<std::string, std::string>>& files) {
  const Scratch root;
  for (const auto& [path, content] : files) {
    std::filesystem::create_directories((root / path).parent_path());
    write_file(root / path, content);
  }
  return detail::ContainerLimits::read(root.path()).threads();
}

std::size_t threads_in_pod(const char* pod_cpu, const char* own_cpu, const char* own_memory) {
  return threads_within(
      {{"proc/self/cgroup", "0::/pod/app\n"},
       {"proc/self/mountinfo", "30 23 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n"},
       {"cg/pod/cpu.max", pod_cpu},
       {"cg/pod/app/cpu.max", own_cpu},
       {"cg/pod/app/memory.max", own_memory}});
}

TEST(ContainerLimits, TheTightestLimitOfAnyAncestorCounts) {
  EXPECT_EQ(threads_in_pod("max 100000\n", "150000 100000\n", "max\n"), 2);
  EXPECT_EQ(threads_in_pod("300000 100000\n", "800000 100000\n", "max\n"), 3);
  EXPECT_EQ(threads_in_pod("max 100000\n", "max 100000\n", "536870912\n"), 4);
  EXPECT_EQ(threads_in_pod("1000 100000\n", "max 100000\n", "1000000\n"), 1);
}

TEST(ContainerLimits, WhatIsAbsentOrUnreadableIsNoLimit) {
  EXPECT_GT(threads_in_pod("max 100000\n", "nonsense", "max\n"), 1024);
  EXPECT_GT(threads_within({}), 1024);
}

TEST(ContainerLimits, Version1IsReadWhereOnlyTheOwnGroupIsMounted) {
  const auto threads = [](const char* quota, const char* memory) {
    return threads_within(
        {{"proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n"},
         {"proc/self/mountinfo",
          "31 25 0:27 /docker/a /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
          "32 25 0:28 /docker/a /cg/memory ro - cgroup cgroup rw,memory\n"},
         {"cg/cpu/cpu.cfs_quota_us", quota},
         {"cg/cpu/cpu.cfs_period_us", "100000\n"},
         {"cg/memory/memory.limit_in_bytes", memory}});
  };
  EXPECT_EQ(threads("400000\n", "9223372036854771712\n"), 4);
  EXPECT_EQ(threads("-1\n", "1073741824\n"), 8);
}

}  // namespace
}  // namespace preheat::testing
