#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include <preheat/detail/run/journal.hpp>
#include <preheat/detail/run/plan.hpp>

// Saying and counting what a run did.

namespace preheat::detail {

/// What one tool did in a run.
struct ToolWork {
  /// By what they are, as in `graph` and `kernel`.
  std::map<std::string, std::uint64_t> compiles{};
  std::uint64_t reused = 0;
  std::chrono::nanoseconds time_saved{};

  std::uint64_t compiled() const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & compiles & reused & time_saved;
  }
};

struct Account {
  std::map<std::string, ToolWork> tools{};
  /// The likely cause of the compiles; empty if there were none.
  std::string cause{};
  Variables facts{};

  std::uint64_t compiled() const;
  /// As a JSON document.
  std::string report() const;
  /// The document for a run that went unwatched, in which each count is null.
  static std::string unknown_report();
};

/// Which folders to walk, for what tools have written and not reported. What has changed in a
/// shared folder is the run's own only while the run lasts.
enum class Search { its_own_folders, for_a_lost_hook, everywhere };

struct SettleOptions {
  /// Whether to warn of the compiles that have not been reported yet.
  bool says = true;
  Search search = Search::for_a_lost_hook;
};

/// Gives all that the run has done so far, and adds what is new to the cache's counts. Any of the
/// run's processes may call it, any number of times.
Account settle(const Plan& plan, const SettleOptions& options);

/// Settles, quietly, what the runs in a workspace have left unsettled.
void settle_all(const std::string& workspace);

/// Why these tools had to compile, as far as can be told.
std::string likely_cause(const Plan& plan, const Journal& journal,
                         const std::map<std::string, ToolWork>& tools);

}  // namespace preheat::detail
