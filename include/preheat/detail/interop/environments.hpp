#pragma once

#include <chrono>
#include <set>
#include <string>
#include <vector>

#include <preheat/detail/interop/contents.hpp>

namespace preheat::detail {

/// An environment as users see it. Units that none claims, such as those from `pack`, stand as one
/// for each host class, which has the start of the class's id for a name, and no facts.
struct EnvironmentSummary {
  std::string name{};
  Variables facts{};
  std::string hosts{};
  std::chrono::nanoseconds updated{};
  std::set<std::string> tools{};
  /// Positions in `Contents::units`.
  std::vector<std::size_t> units{};
  std::uint64_t size = 0;
};

/// Newest first.
std::vector<EnvironmentSummary> summarize_environments(const Contents& contents);

/// Drops the environments, and the units that no other needs. Throws an `Error` for an unknown
/// name.
void drop_environments(Contents& contents, const std::set<std::string>& names);

}  // namespace preheat::detail
