#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <preheat/artifact_manager.hpp>
#include <preheat/core/device.hpp>
#include <preheat/detail/core/hardware.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/made_once.hpp>
#include <preheat/detail/store/cache_folder.hpp>
#include <preheat/heuristic/model_cache.hpp>
#include <preheat/heuristic/timing_reports.hpp>

namespace preheat::heuristic {

/// What heuristics share: settings, models, logs and the autotuner's reports.
/// It must outlive them, and the manager must outlive it. Safe from many threads.
class Runtime {
 public:
  /// On the global manager, with no device named.
  static Runtime& global() {
    ArtifactManager& manager = ArtifactManager::global();
    return detail::made_once([&] { return new Runtime(manager); });
  }

  /// With no device named, a heuristic that is switched on takes `Device::current()` of the thread
  /// that makes it.
  explicit Runtime(ArtifactManager& manager, std::optional<Device> device = std::nullopt)
      : settings_(&manager.settings()), device_(std::move(device)), models_(manager) {}

  bool collects(std::string_view name) const {
    return std::ranges::count(settings_->heuristic_collect, name) != 0;
  }
  bool uses(std::string_view name) const {
    return std::ranges::count(settings_->heuristic_use, name) != 0;
  }

  /// With no device named, two calls may differ, so read it once for each problem.
  const Device& device() const { return device_ ? *device_ : Device::current(); }
  /// As `device`, but null with a warning if the driver will not tell.
  const Device* device_if_known() const {
    return device_ ? &*device_ : detail::current_device_if_known();
  }
  ModelCache& models() noexcept { return models_; }
  TimingReports& reports() noexcept { return reports_; }

  static Metadata metadata_of(std::string name, const Device& device, const Context& context) {
    const int capability = device.compute_capability;
    return {std::move(name),
            device.shared_memory_per_block,
            {capability / 10, capability % 10},
            context.columns()};
  }

  /// `<cache>/autoheuristic/<device>/<name>.txt`. Throws an `Error` if the name is no file name.
  std::filesystem::path log_path(const std::string& name, const Device& device) const {
    if (name.empty() || name.find('/') != std::string::npos ||
        name.find('\0') != std::string::npos) {
      throw Error(ErrorCode::invalid_argument,
                  "{} cannot name a heuristic's log; use a file name, with no slash",
                  detail::quote(name));
    }
    return settings_->dir / "autoheuristic" / device_folder(device) / (name + ".txt");
  }
  std::filesystem::path log_path(const std::string& name) const { return log_path(name, device()); }

  /// Calls `use()`, which works on a log in the cache folder. As with all cache traffic, a full or
  /// read-only disk, or a damaged or full log, gives one warning and no exception.
  template <class Use>
  void with_cache_log(Use use) {
    if (!writes(settings_->mode)) {
      warn_unlogged("the cache is off or read-only");
    } else if (settings_->dir.empty()) {
      warn_unlogged("there is no cache folder; set PREHEAT_DIR");
    } else {
      try {
        detail::CacheFolder{settings_->dir, settings_->dir_is_default}.create();
        use();
      } catch (const Error& error) {
        if (error.code() == ErrorCode::invalid_argument) throw;
        warn_unlogged(error.what());
      }
    }
  }

 private:
  static std::string device_folder(const Device& device) {
    if (!device.is_gpu()) return "non_cuda_device";
    std::string name = device.name;
    if (name.find_first_not_of('.') == std::string::npos) {
      return fmt::format("sm_{}", device.compute_capability);
    }
    std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '/' || c == '\0'; }, '_');
    return name;
  }

  void warn_unlogged(std::string_view cause) {
    unlogged_.warn("timings are not being logged: {}", cause);
  }

  const Settings* settings_;
  std::optional<Device> device_;
  ModelCache models_;
  TimingReports reports_;
  detail::WarnOnce unlogged_;
};

}  // namespace preheat::heuristic
