#pragma once

#include <preheat/core/artifact.hpp>

// All that sets tuning results apart from other artifacts.

namespace preheat::detail {

/// Timings differ between hosts, and the ranks of a job must choose alike. So the first result on
/// the remote stays, and later ones give way to it.
constexpr bool first_result_wins(ArtifactType type) { return type == ArtifactType::autotune; }

/// Throws an `Error` if the entry is a tuning result and is not JSON.
void check_tuning_content(ArtifactType type, const Entry& entry);

}  // namespace preheat::detail
