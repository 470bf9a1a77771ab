#pragma once

#include <optional>
#include <string>

#include <preheat/bundle/cache_info.hpp>
#include <preheat/bundle/options.hpp>
#include <preheat/bundle/signature.hpp>
#include <preheat/detail/core/compression.hpp>

#include "command.hpp"
#include "output.hpp"

namespace preheat::cli {

/// The options of every command that writes a bundle.
class SaveFlags {
 public:
  explicit SaveFlags(Command& command)
      : level_(&command.integer("--level", "zstd's level; 0 for no compression",
                                SaveOptions().level, 0, detail::max_compression_level)),
        key_path_(&command.optional("--key", "Sign with this private key")) {}

  /// Valid while this object is.
  SaveOptions options(std::string progress_label) const {
    if (*key_path_) key_ = PrivateKey::read(**key_path_);
    return {*level_, key_ ? &*key_ : nullptr, progress_line(std::move(progress_label))};
  }

 private:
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
