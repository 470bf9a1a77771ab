// One row for each tool. docs/tools.md says how to add one.

#include <preheat/detail/interop/tool.hpp>
#include <preheat/detail/interop/triton_group.hpp>

namespace preheat::detail {
namespace {

std::string_view each_file(std::string_view path) { return path; }

std::string_view each_folder(std::string_view path) { return path.substr(0, path.rfind('/')); }

/// The files whose names agree up to the first dot.
std::string_view each_stem(std::string_view path) {
  return path.substr(0, path.find('.', path.rfind('/') + 1));
}

/// `NAME.nbi`, with `NAME.1.nbc`, `NAME.2.nbc` and so on.
std::string_view each_numba_function(std::string_view path) {
  const std::string_view bare = path.substr(0, path.rfind('.'));
  return path.ends_with(".nbc") ? bare.substr(0, bare.rfind('.')) : bare;
}

std::vector<Tool> make_table() {
  using enum Reach;
  return {
      {.name = "inductor",
       .variable = "TORCHINDUCTOR_CACHE_DIR",
       .homes = {{"SGLANG_CACHE_DIR", "/inductor"}},
       .signs = {"fxgraph/*", "aotautograd/*"},
       .scratch = {"precompiled_headers/", "*.load_ok"},
       .unit_folders = {"fxgraph/*/*", "aotautograd/*"},
       .unit_of_other = each_stem,
       .additive = {"fxgraph/*/*", "aotautograd/*"},
       .measurements = {"*/*.best_config", "cache/*", "dynamo/code_state_*"},
       .reach = any_host,
       .hook = Hook::completes_keys},
      {.name = "triton",
       .variable = "TRITON_CACHE_DIR",
       .homes = {{"SGLANG_CACHE_DIR", "/triton"}, {"TRITON_HOME", "/.triton/cache"}},
       .signs = {"*/__grp__*.json", "*/*.autotune.json"},
       .unit_of_other = each_folder,
       .heads = {"__grp__*.json"},
       .is_whole = is_whole_triton_kernel,
       .relocate = relocate_triton_group,
       .reach = any_host,
       .exceptions = {{"*.so", same_class}, {"*.autotune.json", same_gpu}},
       .hook = Hook::reports},
      {.name = "vllm",
       .package = "vllm",
       .variable = "VLLM_CACHE_ROOT",
       .signs = {"torch_compile_cache/*"},
       .scratch = {"inductor_cache/", "triton_cache/"},
       .unit_folders = {"torch_compile_cache/*/rank_*", "torch_compile_cache/*/*/rank_*",
                        "modelinfos/*"}},
      {.name = "sglang",
       .package = "sglang",
       .variable = "SGLANG_CACHE_DIR",
       .subfolders = {{"SGLANG_JIT_CACHE_DIR", "/jit"}},
       .scratch = {"inductor_cache/", "triton_cache/"},
       // Its other folders hold models' weights.
       .unit_folders = {"torch_compile_cache/*/rank_*", "jit/*/*/build-*/deps-*", "cute_aot/*"}},
      {.name = "jax",
       .package = "jax",
       .variable = "JAX_COMPILATION_CACHE_DIR",
       .settings = {{"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0"}},
       .moving_settings = {{"JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES", "none"}},
       .signs = {"[jp]*_*-*-cache"},
       .scratch = {".lockfile", "*-atime"},
       .unit_of_other = each_file,
       .hook = Hook::vouches,
       .depends_on_path = true},
      {.name = "numba",
       .package = "numba",
       .variable = "NUMBA_CACHE_DIR",
       .signs = {"*/*.nbi"},
       .scratch = {"*.nb?.tmp.*"},
       .unit_of_other = each_numba_function,
       .heads = {"*.nbi"},
       .hook = Hook::vouches},
      {.name = "warp",
       .package = "warp",
       .variable = "WARP_CACHE_PATH",
       .signs = {"*/wp_*/wp_*.meta"},
       .scratch = {"*_p[0-9]*_t[0-9]*/"},
       .unit_folders = {"*/wp_*"},
       .unit_of_other = each_stem,
       .hook = Hook::reports},
      {.name = "flashinfer",
       .package = "flashinfer",
       .variable = "FLASHINFER_WORKSPACE_BASE",
       .homes = {{"SGLANG_CACHE_DIR", ""}},
       .signs = {".cache/flashinfer/*/*/cached_ops/*"},
       .scratch = {"*.log"},
       .unit_folders = {".cache/flashinfer/*/*/cached_ops/*"},
       .heads = {".ninja_log"},
       .hook = Hook::completes_keys,
       .uses_ninja = true,
       .depends_on_path = true},
      {.name = "torch_extensions",
       .variable = "TORCH_EXTENSIONS_DIR",
       .signs = {"*/build.ninja"},
       .unit_of_other = each_folder,
       .heads = {".ninja_log"},
       .hook = Hook::completes_keys,
       .uses_ninja = true,
       .depends_on_path = true},
      {.name = "cupy",
       .package = "cupy",
       .variable = "CUPY_CACHE_DIR",
       .scratch = {"tmp????????"},
       .unit_of_other = each_stem,
       .reach = any_host},
      {.name = "tilelang",
       .package = "tilelang",
       .variable = "TILELANG_CACHE_DIR",
       .homes = {{"SGLANG_CACHE_DIR", "/tilelang"}},
       .scratch = {".staging/", "tmp/"},
       .unit_of_other = each_folder},
      {.name = "deepgemm",
       .package = "deep_gemm",
       .variable = "DG_JIT_CACHE_DIR",
       .subfolders = {{"SGLANG_DG_CACHE_DIR", ""}},
       .homes = {{"SGLANG_CACHE_DIR", "/deep_gemm"}},
       .signs = {"cache/kernel.*/kernel.cubin"},
       .scratch = {"tmp/"},
       .unit_of_other = each_folder,
       .reach = any_host},
      {.name = "python",
       .unit_of_other = each_file,
       .reach = any_host,
       .hook = Hook::reports,
       .is_public = true},
  };
}

}  // namespace

std::span<const Tool> known_tools() {
  static const std::vector<Tool> table = make_table();
  return table;
}

}  // namespace preheat::detail
