#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <filesystem>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/machine.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/detail/core/record_file.hpp>
#include <preheat/detail/interop/tool.hpp>
#include <preheat/detail/run/workspace.hpp>

namespace preheat::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view evicted_suffix = ".evicted";

Time modified_at(const std::string& path) {
  const auto status = status_of(path, Links::refuse);
  return status ? status->modified : Time();
}

/// Each run adds a folder to `runs`.
Time last_use_of(const std::string& workspace) { return modified_at(join_path(workspace, "runs")); }

std::uint64_t size_on_disk(const std::string& path) {
  constexpr std::uint64_t block = 4096;
  const auto status = status_of(path, Links::refuse);
  if (!status) return 0;
  std::atomic<std::uint64_t> size = (status->size + block - 1) / block * block;
  if (status->kind == FileStatus::Kind::folder) {
    const std::vector<std::string> names = list_folder(path);
    const auto add = [&](std::size_t i) { size += size_on_disk(join_path(path, names[i])); };
    // Only the outermost loop that is worth it runs on all cores.
    if (names.size() > 64) {
      parallel_for(names.size(), add);
    } else {
      for (std::size_t i = 0; i < names.size(); ++i) add(i);
    }
  }
  return size;
}

/// A workspace's size, which takes a long walk to find.
struct SizeNote {
  std::uint64_t now = 0;
  std::uint64_t when_filled = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & now & when_filled;
  }
};

SizeNote size_note_of(const std::string& workspace) {
  return read_record<SizeNote>(join_path(workspace, "size")).value_or(SizeNote());
}

std::uint64_t measure(const std::string& workspace, bool was_filled = false) {
  const std::uint64_t size = size_on_disk(workspace);
  write_record(join_path(workspace, "size"),
               SizeNote{size, was_filled ? size : size_note_of(workspace).when_filled});
  return size;
}

/// Runs since the last measuring may have added to it.
std::uint64_t current_size_of(const std::string& workspace) {
  const bool is_current = modified_at(join_path(workspace, "size")) > last_use_of(workspace) + 1min;
  return is_current ? size_note_of(workspace).now : measure(workspace);
}

/// Another host's runs may hold locks that do not show here.
bool is_idle(const std::string& workspace) {
  const std::string_view name = last_part_of(workspace);
  const bool is_another_hosts =
      name.find('-') != std::string_view::npos && !name.ends_with(machine_id());
  if (is_another_hosts && std::chrono::system_clock::now() - last_use_of(workspace) < 30 * 24h)
    return false;
  return live_runs_in(workspace) == 0;
}

bool evict_if_idle(const std::string& workspace) {
  const std::string aside =
      fmt::format("{}/{}{}", parent_of(workspace), random_name(), evicted_suffix);
  std::error_code harmless;
  {
    const File joining = lock_folder(parent_of(workspace));
    if (!is_idle(workspace)) return false;
    std::filesystem::rename(workspace, aside, harmless);
  }
  std::filesystem::remove_all(aside, harmless);
  return true;
}

/// Most recently used first. Also finishes evictions that were cut short.
std::vector<std::string> workspaces_in(const std::string& parent) {
  std::vector<std::pair<Time, std::string>> found;
  for (const std::string& name : list_folder(parent)) {
    const std::string path = join_path(parent, name);
    if (std::error_code harmless; name.ends_with(evicted_suffix)) {
      std::filesystem::remove_all(path, harmless);
    } else {
      found.emplace_back(last_use_of(path), path);
    }
  }
  std::ranges::sort(found, std::greater());
  std::vector<std::string> paths(found.size());
  std::ranges::transform(found, paths.begin(), [](const auto& each) { return each.second; });
  return paths;
}

/// `taken` is the size of the workspaces that stay in any case.
Usage evict_beyond(const std::vector<std::string>& newest_first, std::uint64_t limit,
                   std::uint64_t taken, Time oldest_kept) {
  std::vector<std::uint64_t> sizes;
  sizes.reserve(newest_first.size());
  for (const std::string& workspace : newest_first)
    taken += sizes.emplace_back(current_size_of(workspace));
  Usage evicted;
  for (std::size_t i = sizes.size(); i-- > 0;) {
    if (taken <= limit && last_use_of(newest_first[i]) >= oldest_kept) break;
    if (!evict_if_idle(newest_first[i])) continue;
    taken -= sizes[i];
    ++evicted.entries;
    evicted.size += sizes[i];
  }
  return evicted;
}

}  // namespace

Workspace::Workspace(const Place& place, const std::string& id, std::uint64_t limit)
    : limit_(limit) {
  place.prepare();
  const std::string parent = place.make_subfolder("workspaces", 0700);
  const bool is_shared = !File::open(parent, File::Access::read).is_local();
  folder_ = join_path(parent, is_shared ? fmt::format("{}-{}", id, machine_id()) : id);
  if (const SizeNote size = size_note_of(folder_);
      size.now > size.when_filled && size.now - size.when_filled > limit) {
    evict_if_idle(folder_);
  }

  const File joining = lock_folder(parent);
  run_folder_ = fmt::format("{}/runs/{}", folder_, random_name());
  hold_ = File::open(join_path(run_folder_, "hold"), File::Access::update);
  try_flock(hold_, Sharing::shared);
}

void Workspace::pass_hold_on() const {
  // A high descriptor, since scripts and socket activation claim the low ones.
  constexpr int lowest = 100;
  fcntl(hold_.descriptor(), F_DUPFD, lowest);
}

void Workspace::enforce_bound(bool was_filled) const {
  std::vector<std::string> others = workspaces_in(parent_of(folder_));
  std::erase(others, folder_);
  // Walks would slow every start, so between fills they come once an hour.
  const Time measured = modified_at(join_path(folder_, "size"));
  const bool is_due = was_filled || std::chrono::system_clock::now() - measured > 1h;
  if (is_due) evict_beyond(others, limit_, measure(folder_, was_filled), Time());
}

std::vector<std::string> runs_in(const std::string& workspace) {
  std::vector<std::string> runs = list_folder(join_path(workspace, "runs"));
  for (std::string& run : runs) run = fmt::format("{}/runs/{}", workspace, run);
  return runs;
}

bool has_ended(const std::string& run_folder, std::chrono::seconds ago) {
  if (ago > 0s && std::chrono::system_clock::now() - modified_at(run_folder) < ago) return false;
  const std::string path = join_path(run_folder, "hold");
  // NFS locks only what is open for writing.
  return !exists(path) || try_flock(File::open(path, File::Access::update), Sharing::alone);
}

std::size_t live_runs_in(const std::string& workspace) {
  return std::ranges::count_if(runs_in(workspace),
                               [](const std::string& run) { return !has_ended(run, 0s); });
}

std::vector<std::string> all_workspaces(const Settings& settings) {
  std::vector<std::string> all;
  for (const Place& place : places_for(settings)) {
    const auto status = status_of(place.subfolder("workspaces"), Links::refuse);
    if (!status || status->kind != FileStatus::Kind::folder || !status->is_mine()) continue;
    std::ranges::move(workspaces_in(place.subfolder("workspaces")), std::back_inserter(all));
  }
  std::ranges::stable_sort(all, std::greater(), last_use_of);
  return all;
}

Usage workspace_usage(const Settings& settings) {
  Usage usage{.limit = settings.max_size.of(workspace_type)};
  for (const std::string& workspace : all_workspaces(settings)) {
    ++usage.entries;
    usage.size += size_on_disk(workspace);
  }
  return usage;
}

Usage trim_workspaces(const Settings& settings, std::uint64_t size,
                      std::optional<std::chrono::milliseconds> age) {
  const Time now = std::chrono::system_clock::now();
  return evict_beyond(all_workspaces(settings), size, 0, age ? now - *age : Time());
}

}  // namespace preheat::detail
