#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/heuristic/context.hpp>
#include <preheat/heuristic/metadata.hpp>

namespace preheat::heuristic {

/// What autotuning logged, gathered by context. docs/formats/heuristic-log.md has the format.
struct PREHEAT_API Log {
  struct Trial {
    std::uint32_t choice = 0;  ///< An index into `choices`.
    double feedback = 0;       ///< The best of its runs. Infinite if they all failed.

    /// log(feedback / best). A choice that failed, or is over 10 times slower, counts as 10 times.
    double regret(double best) const { return std::log(std::min(feedback / best, 10.0)); }
  };

  /// One context, and each choice that was tried in it.
  struct Case {
    std::string values{};  ///< As logged, joined by commas.
    std::vector<Trial> trials{};

    /// The least feedback.
    double best() const {
      double least = std::numeric_limits<double>::infinity();
      for (const Trial& trial : trials) least = std::min(least, trial.feedback);
      return least;
    }

    /// Whether regret can be measured: some choice ran, and none took no time at all.
    bool is_usable() const { return std::isnormal(best()); }
  };

  enum class Feedback { read, ignore };

  /// Reads one or more logs as one. Some may be empty, but not all. A last line that was cut off
  /// is dropped with a warning.
  ///
  /// Throws `InconsistentMetadata` if their metadata differ, and for any other fault an `Error`
  /// that names the file and line.
  static Log read(const std::vector<std::filesystem::path>& paths,
                  Feedback feedback = Feedback::read);

  Context context_of(const Case& one) const;

  /// The names of the case's choices, in the order of its trials.
  std::vector<std::string> choices_of(const Case& one) const {
    std::vector<std::string> names;
    names.reserve(one.trials.size());
    for (const Trial& trial : one.trials) names.push_back(choices[trial.choice]);
    return names;
  }

  Metadata metadata{};
  /// These are in order of first appearance.
  std::vector<std::string> choices{};
  std::vector<Case> cases{};
};

}  // namespace preheat::heuristic
