#pragma once

#include <optional>
#include <string>

#include <preheat/detail/run/plan.hpp>

// Cache folders that the user or the program chose.

namespace preheat::detail {

/// Names the run's folder, for the hook and for a run inside it.
inline constexpr const char* run_variable = "PREHEAT_RUN";

/// The folder that this process's variables give the tool, unless an outer run has set them.
std::optional<std::string> folder_in_variables(const Tool& tool);

/// Marks the folder for updates, and gives the one to work in. That is a folder inside it if
/// another class of host has used it, and the tool's files do not say whom they are for.
ToolFolder take_on_folder(const Plan& plan, const Tool& tool, const std::string& path,
                          const HostClass& host_class);

/// For the hook: fills the folder in which a tool of this process is about to work, and has it
/// collected. Gives the folder to use.
std::string adopt_folder(const Plan& plan, const Tool& tool, const std::string& path);

}  // namespace preheat::detail
