#include "tally.hpp"

#include <algorithm>
#include <random>

#include <preheat/detail/core/archive/kinds.hpp>

namespace preheat::detail {
namespace {

constexpr std::string_view tally_suffix = ".ph-counts";

}  // namespace

Tally::Tally(const TypeFolder& folder) {
  make_folders(folder.counts(), own_folder_permissions);
  take_free_file(folder);
  inode_ = lock_->file().status().inode;
  if (const auto found = read_record(lock_->file())) {
    record_ = *found;
  } else {
    lock_->file().write_at(0, bytes_of(record_));
    absorb_abandoned(folder);
  }
}

bool Tally::add(const TierCounts& counts, Clock::time_point now) {
  // A write costs a fifth of a small hit, so a burst of counts goes through a mapping. That could
  // fault on a full disk or a shortened file, so it is used only just after a write has succeeded.
  const bool is_in_burst = now < checked_ + std::chrono::milliseconds(1);
  if (!is_in_burst) {
    const auto there = status_of(lock_->file().path(), Links::refuse);
    if (!there || there->inode != inode_) return false;
  } else if (!mapped_) {
    mapped_ = lock_->file().map_for_writing(sizeof record_);
  }

  Record next = record_;
  add_counts(next.counts, counts);
  if (is_in_burst && *mapped_) {
    static_cast<Record*>(mapped_->get())->counts = next.counts;
  } else {
    lock_->file().write_at(0, bytes_of(next));
  }
  record_ = next;
  if (!is_in_burst) checked_ = now;
  return true;
}

std::vector<std::string> Tally::paths_in(const TypeFolder& folder) {
  std::vector<std::string> paths;
  for (const std::string& name : list_folder(folder.counts())) {
    if (name.ends_with(tally_suffix)) paths.push_back(folder.counts() + '/' + name);
  }
  return paths;
}

TierCounts Tally::read(const std::string& path) {
  const auto file = File::open_if_present(path, File::Access::read_quietly);
  return file ? read_record(*file).value_or(Record()).counts : TierCounts();
}

std::optional<Tally::Record> Tally::read_record(const File& file) {
  Record record;
  const std::size_t size = file.read_at(0, {reinterpret_cast<char*>(&record), sizeof record});
  return size == sizeof record && record.magic == Record().magic ? std::optional(record)
                                                                 : std::nullopt;
}

void Tally::take_free_file(const TypeFolder& folder) {
  // Another host may not see this one's locks, so each has files of its own.
  const std::string start = folder.counts() + '/' + lock_domain_of(folder.counts());
  const auto take = [&](std::uint32_t number) {
    return lock_.emplace(fmt::format("{}-{}{}", start, number, tally_suffix)).lock(0);
  };
  File::Lock result = File::Lock::busy;
  for (std::uint32_t number = 0; result == File::Lock::busy; ++number) result = take(number);
  if (result == File::Lock::unsupported) take(std::random_device()());
}

// Hosts and containers come and go. Each new tally takes in a few that have been idle for a day, so
// that their number stays bounded.
void Tally::absorb_abandoned(const TypeFolder& folder) {
  constexpr std::size_t most_examined = 16;
  std::vector<std::string> sample;
  std::ranges::sample(paths_in(folder), std::back_inserter(sample), most_examined,
                      std::minstd_rand(std::random_device()()));
  const Time idle_since = lock_->file().status().modified - std::chrono::days(1);
  for (const std::string& path : sample) {
    const auto file = File::open_if_present(path, File::Access::read_quietly);
    if (!file || file->status().modified > idle_since || file->is_locked(0) == true) continue;
    const auto found = read_record(*file);
    // Of those who try at once, only one removes it.
    if (!remove_file(path) || !found) continue;
    add_counts(record_.counts, found->counts);
    lock_->file().write_at(0, bytes_of(record_));
  }
}

}  // namespace preheat::detail
