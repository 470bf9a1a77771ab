#include <algorithm>

#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/mapping.hpp>
#include <preheat/detail/store/download.hpp>
#include <preheat/store/disk_cache.hpp>

namespace preheat::detail {
namespace {

/// What `attempt` says, or false if this machine's disk fails it.
template <class Attempt>
bool unless_disk_fails(Attempt attempt) try {
  return attempt();
} catch (const ServerFailure&) {
  throw;
} catch (const Error& error) {
  if (error.code() != ErrorCode::io && error.code() != ErrorCode::not_found) throw;
  log(LogLevel::debug, "a download goes elsewhere: {}", error.what());
  return false;
}

}  // namespace

Download::Download(Store* local, Progress progress)
    : disk_(dynamic_cast<DiskCache*>(local)), progress_(std::move(progress)) {}

Bytes Download::receive(ArtifactType type, const Key& key, std::string_view head,
                        std::uint64_t size, const Fill& fill) {
  const auto on_heap = [&] {
    return Bytes::create(size, [&](std::span<char> out) {
      fill([&](std::uint64_t at, std::string_view data) { data.copy(&out[at], data.size()); });
    });
  };
  constexpr std::uint64_t largest_on_heap = 16 << 20;
  if (size <= largest_on_heap) return on_heap();

  Bytes content;
  const auto write_entry = [&](const File& file) {
    std::uint64_t done = 0;
    file.write_at(0, head);
    fill([&](std::uint64_t at, std::string_view data) {
      file.write_at(head.size() + at, data);
      if (progress_) progress_(done += data.size(), size);
    });
    const PassingThrough passing;
    content = file.contents().slice(head.size());
  };
  const auto to_cache = [&] {
    return disk_->put_encoded(type, key, head.size() + size, write_entry);
  };
  if (disk_ != nullptr && unless_disk_fails(to_cache)) return stored_.emplace_back(content);

  const auto to_scratch = [&] {
    write_entry(StagedFile(temporary_folder(), 0600).file());
    return true;
  };
  return !content.empty() || unless_disk_fails(to_scratch) ? content : on_heap();
}

bool Download::has_stored(const Entry& entry) const {
  return std::ranges::count(stored_, entry.content.data(), &Bytes::data) != 0;
}

}  // namespace preheat::detail
