#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include <preheat/interop/packed.hpp>
#include <preheat/interop/triton_group.hpp>

// A command's two caches are the folders `inductor` and `triton` under one root.

namespace preheat::detail {

inline bool is_in_run_layout(std::string_view path) {
  return path.starts_with("inductor/") || path.starts_with("triton/");
}

/// The files for the class, by their paths under the root. Those that `pack` took from one tool's
/// folder go to that tool.
inline PackedFiles files_for_run(const Bundle& bundle, const HostClass& host_class) {
  PackedFiles placed;
  PackedFiles loose;
  for (auto& file : files_for(bundle, host_class)) {
    (is_in_run_layout(file.first) ? placed : loose).insert(std::move(file));
  }
  const bool is_triton =
      std::ranges::any_of(loose, [](const auto& file) { return is_triton_group(file.first); });
  const std::string tool = is_triton ? "triton/" : "inductor/";
  for (const auto& [path, row] : loose) placed.try_emplace(tool + path, row);
  return placed;
}

/// The variables that point both tools at the root.
inline Variables variables_for_run(const std::string& root) {
  Variables variables = {{"TORCHINDUCTOR_CACHE_DIR", root + "/inductor"},
                         {"TRITON_CACHE_DIR", root + "/triton"}};
  // The header is some 150 MB, lies outside the cache, and is built even when all else hits.
  if (!environment(precompile_headers_variable)) variables[precompile_headers_variable] = "0";
  return variables;
}

}  // namespace preheat::detail
