#include "manager.hpp"

#include <set>

#include <preheat/detail/run/workspace.hpp>
#include <preheat/store/disk_cache.hpp>

#ifdef PREHEAT_HAS_REMOTE
#include <preheat/remote/remote.hpp>
#endif

#include "output.hpp"

namespace preheat::cli {

std::unique_ptr<ArtifactManager> make_manager(Config config) {
  config.download_progress = progress_line("Downloading");
  auto manager = std::make_unique<ArtifactManager>(config);
#ifdef PREHEAT_HAS_REMOTE
  remote::attach(*manager);
#endif
  return manager;
}

std::unique_ptr<ArtifactManager> make_local_manager(Config config) {
  config.download_progress = progress_line("Downloading");
  config.bundles.emplace();
  config.remote.emplace();
  return std::make_unique<ArtifactManager>(config);
}

void require_writable(const ArtifactManager& manager) {
  if (!writes(manager.settings().mode)) {
    throw Error(ErrorCode::invalid_argument, "PREHEAT_MODE forbids changes to the cache");
  }
}

std::vector<ArtifactType> chosen_types(ArtifactManager& manager,
                                       const std::vector<std::string>& names) {
  if (names.empty()) return manager.disk_cache().types();
  const std::set<std::string> distinct(names.begin(), names.end());
  return {distinct.begin(), distinct.end()};
}

std::vector<ArtifactType> chosen_types_or_workspaces(ArtifactManager& manager,
                                                     const std::vector<std::string>& names) {
  std::vector<ArtifactType> types = chosen_types(manager, names);
  if (names.empty() && !detail::all_workspaces(manager.settings()).empty()) {
    types.push_back(detail::workspace_type);
  }
  return types;
}

}  // namespace preheat::cli
