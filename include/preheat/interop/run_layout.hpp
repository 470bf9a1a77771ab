#pragma once

#include <algorithm>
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

/// Whether `pack` took a file outside the layout, for whatever class, that passes `test`.
inline bool has_loose_file(const Bundle& bundle, bool (*test)(std::string_view path)) {
  return std::ranges::any_of(bundle.artifacts(packed_file_type), [&](const BundledArtifact& row) {
    const std::string_view path = PackedKey::parse(row.key_text()).path;
    return !is_in_run_layout(path) && test(path);
  });
}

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
  const bool is_inductors = has_loose_file(bundle, is_inductor_file);
  const bool is_tritons = !is_inductors && has_loose_file(bundle, is_triton_group);
  const auto place_of = [&](const std::string& path) {
    if (!is_in_run_layout(path)) return (is_tritons ? "triton/" : "inductor/") + path;
    return is_inductors ? without_device(path) : path;
  };

  PackedFiles placed;
  for (const auto& [path, row] : files_for(bundle, host_class)) {
    const auto taken = placed.try_emplace(place_of(path), row).first;
    if (taken->first == path) taken->second = row;
  }
  return placed;
}

/// Whether all that Inductor made for the class was made with its precompiled header.
inline bool needs_precompiled_header(const Bundle& bundle, const HostClass& host_class) {
  const std::vector<InductorSetup> setups = host_classes(bundle)[host_class.id()].setups;
  return !setups.empty() && std::ranges::all_of(setups, [](const InductorSetup& setup) {
    const auto found = setup.find(precompile_headers_variable);
    return found != setup.end() && found->second == "1";
  });
}

/// The variables that point both tools at the root.
///
/// Inductor's precompiled header is some 150 MB, lies outside the cache, and is built even when all
/// else hits. But the switch is in every key, so files that were made with it need it.
inline Variables variables_for_run(const std::string& root, bool precompiled_header = false) {
  Variables variables = {{"TORCHINDUCTOR_CACHE_DIR", root + "/inductor"},
                         {"TRITON_CACHE_DIR", root + "/triton"}};
  if (!environment(precompile_headers_variable)) {
    variables[precompile_headers_variable] = precompiled_header ? "1" : "0";
  }
  return variables;
}

}  // namespace preheat::detail
