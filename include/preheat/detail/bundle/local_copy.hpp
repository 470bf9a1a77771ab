#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <preheat/detail/bundle/bundle_server.hpp>
#include <preheat/detail/core/staged_file.hpp>

namespace preheat::detail {

/// Throws an `Error` unless every stored byte of the bundle in the file is intact.
void check_whole_bundle(const File& file, const std::string& name);

/// Where this user keeps the last copy of one bundle that is at a URL.
class LocalCopy {
 public:
  /// `cache_dir` is as in `UrlOptions`. Touches no file.
  LocalCopy(std::filesystem::path cache_dir, const std::string& address);

  /// Created on first use, in the cache folder if that can be written and else in a temporary one.
  const std::string& folder();
  std::string path() { return folder() + "/bundle"; }

  /// The server's state when the copy was made; nothing if there is no intact copy.
  std::optional<BundleServer::State> state();

  /// Makes the file the copy, and removes the least recently used of other copies that pass the
  /// bound.
  void keep(StagedFile& staged, const BundleServer::State& state);
  void note(const BundleServer::State& state);
  void remove();

 private:
  void enforce_bound() const;

  std::filesystem::path cache_dir_;
  std::string id_;
  std::string folder_;
  std::uint64_t bound_ = 0;
};

}  // namespace preheat::detail
