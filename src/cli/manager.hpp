#pragma once

#include <memory>
#include <string>
#include <vector>

#include <preheat/artifact_manager.hpp>

namespace preheat::cli {

/// The manager for commands that look things up or store them, with every tier that is set.
std::unique_ptr<ArtifactManager> make_manager(Config config);

/// The manager for commands that look after the cache folder itself: no bundles, and no remote.
std::unique_ptr<ArtifactManager> make_local_manager(Config config);

/// Throws if PREHEAT_MODE forbids changes to the cache.
void require_writable(const ArtifactManager& manager);

/// The types that were named, or else all that the cache folder holds.
std::vector<ArtifactType> chosen_types(ArtifactManager& manager,
                                       const std::vector<std::string>& names);

/// As `chosen_types`, with `workspace` among all if runs have left any.
std::vector<ArtifactType> chosen_types_or_workspaces(ArtifactManager& manager,
                                                     const std::vector<std::string>& names);

}  // namespace preheat::cli
