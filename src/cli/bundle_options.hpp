#pragma once

#include <optional>
#include <string>

#include <preheat/bundle/cache_info.hpp>
#include <preheat/bundle/options.hpp>
#include <preheat/bundle/reader.hpp>
#include <preheat/bundle/signature.hpp>
#include <preheat/detail/bundle/signing_key.hpp>
#include <preheat/detail/core/compression.hpp>
#include <preheat/detail/core/url_text.hpp>

#include "command.hpp"
#include "output.hpp"

namespace preheat::cli {

/// `action` labels the progress of a transfer.
inline UrlOptions url_options(const Config& config, std::string action) {
  return {config.dir.value_or(""), progress_line(std::move(action))};
}

inline Bundle open_bundle(const std::string& path, const Trust& trust, const Config& config) {
  return {path, trust, url_options(config, "Downloading")};
}

/// The key in the file, or else that of PREHEAT_SIGNING_KEY.
std::optional<PrivateKey> signing_key(const std::optional<std::string>& path, const Config& config);

/// The options of every command that writes a bundle.
class SaveFlags {
 public:
  explicit SaveFlags(Command& command)
      : config_(&command.config()),
        level_(&command.integer("--level", "zstd's level; 0 for no compression",
                                SaveOptions().level, 0, detail::max_compression_level)),
        key_path_(&command.optional("--key", "Sign with this key, and not PREHEAT_SIGNING_KEY")) {}

  bool names_key() const { return key_path_->has_value(); }

  /// Valid while this object is.
  SaveOptions options(std::string progress_label) const {
    key_ = signing_key(*key_path_, *config_);
    return {.level = *level_,
            .signer = key_ ? &*key_ : nullptr,
            .progress = progress_line(std::move(progress_label)),
            .url = url_options(*config_, "Transferring")};
  }

 private:
  const Config* config_;
  const int* level_;
  const std::optional<std::string>* key_path_;
  mutable std::optional<PrivateKey> key_;
};

/// The keys in PREHEAT_TRUST. Call it once, since one may come from a pipe.
inline Trust trust_of(const Config& config) { return Trust(Settings::from(config).trust); }

/// Writes a line for each artifact to stdout.
void print_items(const CacheInfo::Items& items);

/// The artifacts, each with its type, key and size.
nlohmann::ordered_json to_json(const CacheInfo::Items& items);
/// With `artifacts` and `missing`.
nlohmann::ordered_json to_json(const CacheInfo& info);

}  // namespace preheat::cli
