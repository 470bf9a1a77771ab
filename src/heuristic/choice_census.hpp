#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include <preheat/detail/core/file.hpp>

namespace preheat::heuristic {

/// Throws an `Error` if the log at `path` may not hold this many choices.
void check_choice_count(const std::string& path, std::size_t count);

/// The choices in one log, as far as it has been read, which is only as far as is needed to find
/// those that are asked about. Most stand in the first few rows.
class ChoiceCensus {
 public:
  /// Throws an `Error` if rows for these choices would take the log past its limit.
  void check_room(const detail::File& log, std::uint64_t inode, std::uint64_t size,
                  std::span<const std::string_view> choices);

 private:
  /// How many choices are known once these are added. It is exact if that adds any, up to the
  /// limit.
  std::size_t count_with(const detail::File& log, std::uint64_t size,
                         std::span<const std::string_view> choices);
  void forget();

  std::uint64_t inode_ = 0;
  std::uint64_t counted_to_ = 0;
  std::set<std::string, std::less<>> seen_;
};

}  // namespace preheat::heuristic
