#include <algorithm>
#include <filesystem>

#include <preheat/core/config.hpp>
#include <preheat/detail/core/machine.hpp>
#include <preheat/detail/run/chosen_folders.hpp>
#include <preheat/detail/run/journal.hpp>

namespace preheat::detail {
namespace {

std::optional<std::string> users_value_of(const std::string& variable) {
  auto value = environment(variable.c_str());
  const auto outer = environment(run_variable);
  if (value && outer && value->starts_with(parent_of(parent_of(*outer)) + "/")) value.reset();
  return value;
}

/// The first host class to use the folder works in it, and each later one in a subfolder.
std::string folder_of_class(const std::string& path, const std::string& class_id) try {
  const std::string note = join_path(path, ".preheat-class");
  const File held = lock_folder(path);
  if (!exists(note)) write_file(note, class_id);
  return read_file(note).view() == class_id ? path : fmt::format("{}-{}", note, class_id);
} catch (const Error&) {
  return path;  // We cannot write there, so nothing of another class comes in through us.
}

void note_unvouched_entries(const Plan& plan, const ToolFolder& folder) {
  const auto is_tools = [&](const std::string& name) {
    return folder.tool->shows_sign((name + "/").c_str());
  };
  const bool has_met_hook = folder.was_ever_filled() || exists(join_path(folder.path, "preheat"));
  if (has_met_hook || std::ranges::none_of(list_folder(folder.path), is_tools)) return;
  Journal::add_cause(plan.run_folder, folder.tool->name,
                     fmt::format("the entries in {} were made without preheat's hook and cannot be "
                                 "vouched for, so they compile once more",
                                 folder.path));
}

/// vLLM gives each rank a folder inside its own. Filling each would copy all units for every rank.
bool link_to_own_folder(const Plan& plan, const Tool& tool, const std::string& path) {
  namespace fs = std::filesystem;
  if (!path.starts_with(plan.root + "/") || parent_of(path) == plan.root) return false;
  const std::string own = plan.own_folder(tool).path;
  if (path.starts_with(own + "/")) return false;
  const File held = lock_folder(parent_of(path));
  make_folders(own);
  std::error_code is_in_use;
  if (!fs::is_symlink(path) && (!exists(path) || fs::remove(path, is_in_use))) {
    fs::create_directory_symlink(own, path, is_in_use);
  }
  return fs::equivalent(path, own, is_in_use);
}

}  // namespace

std::optional<std::string> folder_in_variables(const Tool& tool) {
  std::optional<std::string> path = users_value_of(tool.variable);
  for (const auto& [variable, rest] : tool.homes) {
    if (const auto home = users_value_of(variable); home && !path) path = *home + rest;
  }
  if (!path || path->find("://") != std::string::npos) return path;
  std::error_code no_current_folder;
  return (std::filesystem::absolute(*path, no_current_folder) / "")
      .lexically_normal()
      .parent_path();
}

ToolFolder take_on_folder(const Plan& plan, const Tool& tool, const std::string& path,
                          const HostClass& host_class) {
  ToolFolder folder = plan.folder_at(tool, path);
  if (folder.is_chosen && tool.hook == Hook::none && tool.reach == Reach::same_class) {
    // A process that has changed its class may have inherited another's folder.
    const bool is_of_a_class = last_part_of(path).starts_with(".preheat-class-");
    folder.path = folder_of_class(is_of_a_class ? parent_of(path) : path, host_class.id());
  }
  Journal::add_folder(plan.run_folder, {tool.name, folder.path, host_class.variables});
  if (tool.hook == Hook::completes_keys) note_unvouched_entries(plan, folder);
  return folder;
}

std::string adopt_folder(const Plan& plan, const Tool& tool, const std::string& path) {
  const HostClass here = tool.reach == Reach::same_class ? HostClass::current() : plan.host_class;
  std::string own = plan.own_folder(tool).path;
  const bool is_own = path == own || path.starts_with(own + "-");
  if (here == plan.host_class && (is_own || link_to_own_folder(plan, tool, path))) return own;

  const ToolFolder folder =
      take_on_folder(plan, tool, is_own ? fmt::format("{}-{}", own, here.id()) : path, here);
  if (plan.source.empty()) return folder.path;
  try {
    Source source(plan.source, plan.bundle_name, Trust::in_keys(plan.trusted), here);
    folder.fill(source);
  } catch (const Error& error) {
    Journal::add_cause(plan.run_folder, tool.name, error.what());
  }
  return folder.path;
}

}  // namespace preheat::detail
