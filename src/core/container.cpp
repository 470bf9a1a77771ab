#include <algorithm>
#include <cmath>
#include <fstream>
#include <locale>
#include <optional>
#include <vector>

#include <preheat/detail/core/container.hpp>
#include <preheat/detail/core/text.hpp>

namespace preheat::detail {
namespace {

std::vector<std::string> lines_of_file(const std::string& path) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

/// The positive numbers that the file starts with. `max` and `-1` stand for no limit.
std::vector<double> limits_in_file(const std::string& path) {
  std::vector<double> numbers;
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  for (double number = 0; file >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

bool names_controller(std::string_view list, std::string_view controller) {
  return std::ranges::count(split_list(list, ','), controller) != 0;
}

/// The folders of this process's group and its ancestors. Version 2 has no `controller`.
std::vector<std::string> group_folders(const std::string& root,
                                       const std::vector<std::string>& groups,
                                       const std::vector<std::string>& mounts,
                                       std::string_view controller) {
  std::optional<std::string> group;
  // A line is ID:CONTROLLERS:PATH.
  for (const std::string& line : groups) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(':', first);
    const std::string listed = line.substr(first, second - first);
    if (controller.empty() ? listed.empty() : names_controller(listed, controller)) {
      group = line.substr(second + 1);
    }
  }
  if (!group) return {};

  std::vector<std::string> folders;
  // A line is ID PARENT DEVICE TOP POINT ... - TYPE SOURCE OPTIONS.
  for (const std::string& line : mounts) {
    if (line.find(controller.empty() ? " - cgroup2 " : " - cgroup ") == std::string::npos) continue;
    const std::vector<std::string> fields = split_list(line, ' ');
    if (!controller.empty() && !names_controller(fields.back(), controller)) continue;
    const std::string top = fields.at(3) == "/" ? "" : fields.at(3);
    folders.push_back(root + fields.at(4));
    if (!group->starts_with(top)) continue;
    for (const std::string& name : split_list(group->substr(top.size()), '/')) {
      folders.push_back(folders.back() + '/' + name);
    }
  }
  return folders;
}

}  // namespace

ContainerLimits ContainerLimits::read(const std::string& root) {
  const auto groups = lines_of_file(root + "/proc/self/cgroup");
  const auto mounts = lines_of_file(root + "/proc/self/mountinfo");
  ContainerLimits limits;
  const auto limit_memory = [&](const std::string& path) {
    for (const double bytes : limits_in_file(path)) limits.memory = std::min(limits.memory, bytes);
  };

  for (const std::string& folder : group_folders(root, groups, mounts, "")) {
    if (const auto quota = limits_in_file(folder + "/cpu.max"); quota.size() == 2) {
      limits.cores = std::min(limits.cores, quota[0] / quota[1]);
    }
    limit_memory(folder + "/memory.max");
    limit_memory(folder + "/memory.high");
  }
  for (const std::string& folder : group_folders(root, groups, mounts, "cpu")) {
    for (const double quota : limits_in_file(folder + "/cpu.cfs_quota_us")) {
      for (const double period : limits_in_file(folder + "/cpu.cfs_period_us")) {
        limits.cores = std::min(limits.cores, quota / period);
      }
    }
  }
  for (const std::string& folder : group_folders(root, groups, mounts, "memory")) {
    limit_memory(folder + "/memory.limit_in_bytes");
  }
  return limits;
}

std::size_t ContainerLimits::threads() const {
  // A thread holds a few blocks of a bundle, and most of the memory is the program's.
  constexpr double memory_per_thread = 128 << 20;
  constexpr double most = 1 << 16;
  const double room = std::min(std::ceil(cores), memory / memory_per_thread);
  return static_cast<std::size_t>(std::clamp(room, 1.0, most));
}

}  // namespace preheat::detail
