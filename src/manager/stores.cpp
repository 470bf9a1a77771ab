// The calls of ArtifactManager that set it up, and that look after its stores.

#include <cstdlib>

#include <preheat/artifact_manager.hpp>
#include <preheat/detail/core/made_once.hpp>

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
std::optional<detail::CacheFolder> open_cache_folder(Settings& settings) try {
  if (settings.dir.empty()) {
    throw Error(ErrorCode::not_found, "HOME is not set; set PREHEAT_DIR to choose a cache");
  }
  detail::CacheFolder folder{settings.dir, settings.dir_is_default};
  if (folder.is_private && writes(settings.mode)) folder.create();
  folder.check_access();
  return folder;
} catch (const Error& error) {
  if (settings.mode != Mode::off) detail::warn("no disk cache is used: {}", error.what());
  settings.dir.clear();
  return std::nullopt;
}

std::optional<DiskCache> open_disk_cache(const Settings& settings, detail::Reporter& reporter) {
  if (settings.dir.empty()) return std::nullopt;
  const auto on_eviction = [&reporter](ArtifactType type, std::uint64_t size) {
    reporter.announce({.kind = Event::Kind::eviction, .type = type, .size = size});
  };
  return std::make_optional<DiskCache>(DiskCacheOptions{.dir = settings.dir,
                                                        .max_size = settings.max_size,
                                                        .is_private = settings.dir_is_default,
                                                        .on_eviction = on_eviction});
}

}  // namespace

detail::ManagerParts::ManagerParts(const Config& config)
    : settings(decide_settings(config)),
      keys(read_trusted_keys(config, settings)),
      folder(open_cache_folder(settings)),
      reporter(folder, writes(settings.mode)),
      disk(open_disk_cache(settings, reporter)),
      tiers(settings, disk ? &*disk : nullptr, reporter),
      locks(writes(settings.mode) ? folder : std::nullopt),
      failures(writes(settings.mode) ? folder : std::nullopt) {}

ArtifactManager& ArtifactManager::global() {
  // Never destroyed, since other threads may still compile while the process exits.
  return detail::made_once([] {
    auto* created = new ArtifactManager;
    std::atexit([] { global().parts_->reporter.counters().flush(); });
    return created;
  });
}

ArtifactManager::ArtifactManager(const Config& config)
    : parts_(std::make_unique<detail::ManagerParts>(config)) {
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

void ArtifactManager::add_observer(Observer observer) {
  if (observer) parts_->reporter.add_observer(std::move(observer));
}

Stats ArtifactManager::stats(ArtifactType type) {
  const DiskCache* disk = parts_->disk_of(type);
  return {disk ? disk->usage(type) : Usage{}, parts_->reporter.counters().of(type)};
}

DiskCache& ArtifactManager::disk_cache() {
  if (parts_->disk) return *parts_->disk;
  throw Error(ErrorCode::not_found, "there is no cache folder; set PREHEAT_DIR");
}

const Settings& ArtifactManager::settings() const noexcept { return parts_->settings; }

}  // namespace preheat
