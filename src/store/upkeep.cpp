#include <algorithm>
#include <chrono>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/progress.hpp>
#include <preheat/detail/store/counters.hpp>
#include <preheat/detail/store/entry_format.hpp>
#include <preheat/detail/store/shared_failures.hpp>
#include <preheat/store/disk_cache.hpp>
#include <preheat/store/upkeep.hpp>

namespace preheat {

Removed trim(const DiskCache& cache, ArtifactType type, const TrimOptions& options) {
  const detail::TypeFolder folder = cache.folder().of(type);
  const Time now = cache.now();
  const Time oldest_kept = options.age ? now - *options.age : Time::min();
  std::vector<detail::EntryFile> youngest_first = folder.scan(now);
  std::ranges::reverse(youngest_first);
  std::vector<detail::EntryFile> doomed;
  std::uint64_t size = 0;
  for (const detail::EntryFile& file : youngest_first) {
    // A time in the future cannot be the last use, which came no later than the time was set.
    const bool is_old =
        (detail::is_in_future(file.used, now) ? file.changed : file.used) < oldest_kept;
    if (!is_old) size += file.charge;
    if (is_old || size > options.size.value_or(size)) doomed.push_back(file);
  }
  std::ranges::reverse(doomed);

  detail::ProgressCounter progress(options.progress, doomed.size());
  const auto charges = detail::parallel_filter_map(doomed, [&](const detail::EntryFile& file) {
    const bool is_removed = detail::remove_file(folder.entry(file.id));
    progress.add(1);
    return is_removed ? std::optional(file.charge) : std::nullopt;
  });
  folder.sweep();
  return {charges.size(), std::reduce(charges.begin(), charges.end())};
}

Removed clear(const DiskCache& cache, ArtifactType type, const Progress& progress) {
  const Removed removed = trim(cache, type, {.size = 0, .progress = progress});
  detail::Counters::clear(cache.folder().of(type));
  detail::SharedFailures::clear(cache.folder().of(type));
  return removed;
}

Verified verify(const DiskCache& cache, ArtifactType type, const VerifyOptions& options) {
  const detail::TypeFolder folder = cache.folder().of(type);
  const std::vector<detail::EntryFile> files = folder.scan(cache.now());
  detail::ProgressCounter progress(options.progress, files.size());

  const auto check = [&](const detail::EntryFile& found) -> std::optional<Damage> {
    progress.add(1);
    const std::string path = folder.entry(found.id);
    const auto file = detail::File::open_if_present(path, detail::File::Access::read_quietly);
    if (!file) return std::nullopt;
    const Bytes bytes = file->contents();
    try {
      const Key key = Key::from_record(detail::EntryHead::read(bytes.view()).key_record);
      if (detail::id_of(key) != found.id) return Damage{path, "the entry belongs to another key"};
      detail::decode_entry(bytes, type, key);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported_version) return Damage{path, error.what()};
    }
    return std::nullopt;
  };
  Verified verified{files.size(), detail::parallel_filter_map(files, check)};

  try {
    if (!options.remove_damaged) return verified;
    for (const Damage& damage : verified.damaged) detail::remove_file(damage.path);
    folder.sweep();
  } catch (const Error& error) {
    detail::warn("{}", error.what());
  }
  return verified;
}

}  // namespace preheat
