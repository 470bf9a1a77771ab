#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/artifact.hpp>
#include <preheat/core/progress.hpp>

namespace preheat {

enum class Mode {
  on,
  off,        ///< Reads and stores nothing.
  read_only,  ///< Serves hits, and changes nothing on disk.
  refresh,    ///< Serves no hits, and stores each fresh result.
};

constexpr bool reads(Mode mode) { return mode == Mode::on || mode == Mode::read_only; }
constexpr bool writes(Mode mode) { return mode == Mode::on || mode == Mode::refresh; }

/// The settings of an `ArtifactManager`. One that is left unset comes from its environment
/// variable, or else is the default. docs/settings.md describes each.
struct Config {
  std::optional<std::filesystem::path> dir{};                   ///< PREHEAT_DIR
  std::optional<std::uint64_t> max_size{};                      ///< PREHEAT_MAX_SIZE
  std::map<ArtifactType, std::uint64_t> max_size_of{};          ///< PREHEAT_MAX_SIZE_<TYPE>
  std::optional<Mode> mode{};                                   ///< PREHEAT_MODE
  std::optional<std::chrono::milliseconds> compile_wait{};      ///< PREHEAT_COMPILE_WAIT
  std::optional<std::vector<std::filesystem::path>> bundles{};  ///< PREHEAT_BUNDLES
  std::optional<std::vector<std::filesystem::path>> trust{};    ///< PREHEAT_TRUST
  std::optional<std::string> remote{};                          ///< PREHEAT_REMOTE
  std::optional<Mode> remote_mode{};                            ///< PREHEAT_REMOTE_MODE
  std::optional<std::chrono::milliseconds> upload_wait{};       ///< PREHEAT_UPLOAD_WAIT
  std::optional<std::vector<std::string>> heuristic_collect{};  ///< PREHEAT_HEURISTIC_COLLECT
  std::optional<std::vector<std::string>> heuristic_use{};      ///< PREHEAT_HEURISTIC_USE
  std::optional<bool> explain_misses{};                         ///< PREHEAT_LOG=info
  /// Whether a malformed variable throws. Otherwise the manager warns, and caches nothing.
  bool strict = false;
  std::optional<std::filesystem::path> signing_key{};  ///< PREHEAT_SIGNING_KEY
  /// Told how far each large download has come. Several threads' downloads may call it at once.
  Progress download_progress{};
};

/// The bound on each type's cache, in bytes.
struct SizeLimits {
  std::uint64_t others = std::uint64_t{5} << 30;
  std::map<ArtifactType, std::uint64_t> by_type{};

  std::uint64_t of(ArtifactType type) const {
    const auto found = by_type.find(type);
    return found == by_type.end() ? others : found->second;
  }
};

/// A `Config` with every setting decided.
struct PREHEAT_API Settings {
  /// Absolute. Empty if none was named and there is no home folder.
  std::filesystem::path dir{};
  /// Whether nobody named `dir`. It must then be private to this user.
  bool dir_is_default = false;
  SizeLimits max_size{};
  Mode mode = Mode::on;
  std::chrono::milliseconds compile_wait = std::chrono::minutes(30);
  std::vector<std::filesystem::path> bundles{};
  std::vector<std::filesystem::path> trust{};
  std::string remote{};
  /// Narrows `mode` for the remote tier.
  Mode remote_mode = Mode::on;
  std::chrono::milliseconds upload_wait = std::chrono::seconds(30);
  std::vector<std::string> heuristic_collect{};
  std::vector<std::string> heuristic_use{};
  bool explain_misses = false;
  bool strict = false;
  /// The file of the private key that signs what this host publishes; empty if none does.
  std::filesystem::path signing_key{};
  Progress download_progress{};

  /// Throws an `Error` that names any malformed variable. Touches no file.
  static Settings from(const Config& config);
  /// Settings that cache nothing, and trust nobody whom `from` would not. Never throws.
  static Settings without_cache(const Config& config);
};

}  // namespace preheat
