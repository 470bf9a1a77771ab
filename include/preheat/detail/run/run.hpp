#pragma once

#include <optional>
#include <string>
#include <vector>

#include <preheat/core/config.hpp>
#include <preheat/detail/run/plan.hpp>
#include <preheat/detail/run/workspace.hpp>

namespace preheat::detail {

/// The settings that runs use. Any other variable may be malformed.
Settings settings_for_run(Config config);

struct RunOptions {
  std::vector<std::string> command{};
  /// Empty for none.
  std::string bundle{};
  Settings settings{};
  Trust trust{};
  /// The variables of further tools to carry.
  std::vector<std::string> cache_variables{};
  /// Whether the bundle is to be updated, so that it need not exist yet.
  bool updates = false;
  /// Whether this process outlives the command in any case.
  bool stays = false;
  /// The preheat command, which the hook calls.
  std::string program = "preheat";
};

/// The start of one run: a workspace, its folders filled from a bundle, and the variables that lead
/// a command there.
class Run {
 public:
  explicit Run(RunOptions options);

  /// Prepares the workspace of the bundle, in the first place that will do. Gives what serves this
  /// host. Throws an `Error` if the bundle is unusable or no place will do.
  Offer start(const Progress& progress = {});

  /// Prepares the workspace of runs that have no bundle. `cause` has been told to the user.
  void start_cold(const std::string& cause);

  /// These need a start that succeeded.
  const Plan& plan() const noexcept { return plan_; }
  const Variables& environment() const noexcept { return environment_; }
  const Workspace& workspace() const { return *workspace_; }

  /// Whether this process must outlive the command, if only to report a lost hook.
  bool must_stay() const noexcept { return must_stay_; }

  /// After a refresh, removes the old versions of what was compiled from the folders set aside.
  void discard_refreshed() const;

 private:
  Offer start_in_any_place(Source& source, const std::string& id, const Progress& progress);
  Offer start_in(const Place& place, Source& source, const std::string& id,
                 const Progress& progress);
  Offer fill_folders(Source& source, const Progress& progress);
  void point_at(const ToolFolder& folder, const std::optional<std::string>& chosen);
  void add_hook(const Place& place);

  RunOptions options_;
  Plan plan_;
  std::optional<Workspace> workspace_;
  Variables environment_;
  bool must_stay_ = false;
};

}  // namespace preheat::detail
