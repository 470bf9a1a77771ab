#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <preheat/interop/file_names.hpp>
#include <preheat/interop/packed.hpp>

// A command's two caches are the folders `inductor` and `triton` under one root.

namespace preheat::detail {

inline bool is_in_run_layout(std::string_view path) {
  return path.starts_with("inductor/") || path.starts_with("triton/");
}

/// What `pack` took from the tools' own folders, for whatever class.
struct LooseFiles {
  bool has_inductors = false;
  bool has_tritons = false;

  explicit LooseFiles(const Bundle& bundle) {
    for (const BundledArtifact& row : bundle.artifacts(packed_file_type)) {
      const std::string_view path = PackedKey::parse(row.key_text()).path;
      if (is_in_run_layout(path)) continue;
      has_inductors |= is_inductor_file(path);
      has_tritons |= is_triton_group(path);
    }
  }

  bool is_tritons(std::string_view path) const {
    // Triton names its folders by a hash, and Inductor's have short names.
    constexpr std::size_t shortest_hash = 32;
    const std::size_t slash = path.find('/');
    return has_tritons &&
           (!has_inductors || (slash != std::string_view::npos && slash >= shortest_hash));
  }
};

/// Left to itself, Inductor keeps Triton's cache in its own, as `triton/DEVICE/`. Once
/// TRITON_CACHE_DIR is set, it looks straight there for the kernels of every device.
inline std::string without_device(const std::string& path) {
  constexpr std::string_view folder = "triton/";
  const std::size_t end = path.find_first_not_of("0123456789", folder.size());
  if (!path.starts_with(folder) || end == std::string::npos || path[end] != '/') return path;
  return std::string(folder) + path.substr(end + 1);
}

/// The files for the class, by their paths under the root. Those that `pack` took from one tool's
/// folder go to that tool, unless an update has put another in their place.
inline PackedFiles files_for_run(const Bundle& bundle, const HostClass& host_class) {
  const LooseFiles loose(bundle);
  const auto place_of = [&](const std::string& path) {
    if (!is_in_run_layout(path)) return (loose.is_tritons(path) ? "triton/" : "inductor/") + path;
    return loose.has_inductors ? without_device(path) : path;
  };

  PackedFiles placed;
  for (const auto& [path, row] : files_for(bundle, host_class)) {
    // Inductor looks for this header, of some 150 MB, in its default folder alone.
    if (path.starts_with("precompiled_headers/")) continue;
    const auto taken = placed.try_emplace(place_of(path), row).first;
    if (taken->first == path) taken->second = row;
  }
  return placed;
}

/// The variables that point both tools at the root.
inline Variables variables_for_run(const std::string& root) {
  Variables variables = {{"TORCHINDUCTOR_CACHE_DIR", root + "/inductor"},
                         {"TRITON_CACHE_DIR", root + "/triton"}};
  // The header goes outside the private folder, and so would be built even when all else hits.
  if (!environment(precompile_headers_variable)) variables[precompile_headers_variable] = "0";
  return variables;
}

}  // namespace preheat::detail
