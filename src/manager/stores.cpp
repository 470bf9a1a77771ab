// The calls of ArtifactManager that set it up, and that look after its stores.

#include <cstdlib>

#include <preheat/artifact_manager.hpp>
#include <preheat/core/made_once.hpp>

#include "parts.hpp"

namespace preheat {
namespace {

Settings decide_settings(const Config& config) try {
  return Settings::from(config);
} catch (const Error& error) {
  if (config.strict) throw;
  detail::warn("{}; going on with no cache", error.what());
  return Settings::without_cache(config);
}

/// Switches the cache off, with a warning, if the keys that the environment names cannot be read.
std::variant<Trust, Error> read_trusted_keys(const Config& config, Settings& settings) try {
  return Trust(settings.trust);
} catch (const Error& error) {
  if (config.strict || config.trust) throw;
  Error failure(error.code(), "PREHEAT_TRUST cannot be used: {}", error.what());
  if (settings.mode != Mode::off) detail::warn("{}; going on with no cache", failure.what());
  settings.mode = Mode::off;
  return failure;
}

/// Clears `settings.dir`, with a warning, if there is no folder to use.
std::optional<DiskCache> open_disk_cache(Settings& settings) try {
  if (settings.dir.empty()) {
    throw Error(ErrorCode::not_found, "HOME is not set; set PREHEAT_DIR to choose a cache");
  }
  const detail::CacheFolder folder{settings.dir, settings.dir_is_default};
  if (folder.is_private && writes(settings.mode)) folder.create();
  folder.check_access();
  return std::make_optional<DiskCache>(
      DiskCacheOptions{settings.dir, settings.max_size, folder.is_private});
} catch (const Error& error) {
  if (settings.mode != Mode::off) detail::warn("no disk cache is used: {}", error.what());
  settings.dir.clear();
  return std::nullopt;
}

std::optional<detail::CacheFolder> folder_of(const std::optional<DiskCache>& disk) {
  return disk ? std::optional(disk->folder()) : std::nullopt;
}

}  // namespace

ArtifactManager::Parts::Parts(const Config& config)
    : settings(decide_settings(config)),
      keys(read_trusted_keys(config, settings)),
      disk(open_disk_cache(settings)),
      counters(folder_of(disk), writes(settings.mode)),
      tiers(settings, disk ? &*disk : nullptr, counters),
      locks(writes(settings.mode) ? folder_of(disk) : std::nullopt) {}

ArtifactManager& ArtifactManager::global() {
  // Never destroyed, since other threads may still compile while the process exits.
  return detail::made_once([] {
    auto* created = new ArtifactManager;
    std::atexit([] { global().parts_->counters.flush(); });
    return created;
  });
}

ArtifactManager::ArtifactManager(const Config& config) : parts_(std::make_unique<Parts>(config)) {
  if (!parts_->tiers.reads()) return;
  for (const auto& path : settings().bundles) {
    try {
      mount(path);
    } catch (const Error& error) {
      detail::warn("a bundle in PREHEAT_BUNDLES is not used: {}", error.what());
    }
  }
}

ArtifactManager::~ArtifactManager() = default;

void ArtifactManager::set_store(ArtifactType type, std::shared_ptr<Store> store) {
  if (!store) throw Error(ErrorCode::invalid_argument, "set_store needs a store for {}", type);
  parts_->tiers.set_local(type, std::move(store));
}

bool ArtifactManager::has_room(ArtifactType type, std::uint64_t size) {
  return parts_->change_disk(type, [&](DiskCache& disk) { return disk.has_room(type, size); });
}

bool ArtifactManager::make_room(ArtifactType type, std::uint64_t size) {
  return parts_->change_disk(type, [&](DiskCache& disk) { return disk.make_room(type, size); });
}

Stats ArtifactManager::stats(ArtifactType type) {
  const DiskCache* disk = parts_->disk_of(type);
  return {disk ? disk->usage(type) : Usage{}, parts_->counters.of(type)};
}

DiskCache& ArtifactManager::disk_cache() {
  if (parts_->disk) return *parts_->disk;
  throw Error(ErrorCode::not_found, "there is no cache folder; set PREHEAT_DIR");
}

const Settings& ArtifactManager::settings() const noexcept { return parts_->settings; }

}  // namespace preheat
