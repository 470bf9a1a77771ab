#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <compare>
#include <cstdint>
#include <string_view>

#include <preheat/core/api.hpp>
#include <preheat/core/bytes.hpp>
#include <preheat/core/error.hpp>
#include <preheat/core/key.hpp>
#include <preheat/core/limits.hpp>
#include <preheat/detail/core/text.hpp>

namespace preheat {

/// A kind of artifact. Each has a cache and a size bound of its own.
class ArtifactType {
 public:
  static const ArtifactType inductor;  ///< Compiled kernels and graphs.
  static const ArtifactType autotune;  ///< Tuning results, which must be JSON.
  static const ArtifactType aot;       ///< Graphs traced ahead of time.
  static const ArtifactType pgo;       ///< Profiles.
  static const ArtifactType engine;    ///< Whole engines.

  /// Throws an `Error` unless `name` matches `[a-z0-9_]{1,64}`, since it becomes a folder.
  constexpr explicit ArtifactType(std::string_view name) {
    if (!is_valid(name)) refuse(name);
    std::ranges::copy(name, name_.begin());
    size_ = static_cast<std::uint8_t>(name.size());
  }

  static constexpr bool is_valid(std::string_view name) noexcept {
    return !name.empty() && name.size() <= limits::type_name_size &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") ==
               std::string_view::npos;
  }

  constexpr std::string_view name() const noexcept { return {name_.data(), size_}; }
  std::string to_string() const { return std::string(name()); }

  friend constexpr bool operator==(const ArtifactType& a, const ArtifactType& b) noexcept {
    return a.name() == b.name();
  }
  friend constexpr auto operator<=>(const ArtifactType& a, const ArtifactType& b) noexcept {
    return a.name() <=> b.name();
  }

 private:
  [[noreturn]] PREHEAT_API static void refuse(std::string_view name);

  std::array<char, limits::type_name_size> name_{};
  std::uint8_t size_ = 0;
};

inline constexpr ArtifactType ArtifactType::inductor{"inductor"};
inline constexpr ArtifactType ArtifactType::autotune{"autotune"};
inline constexpr ArtifactType ArtifactType::aot{"aot"};
inline constexpr ArtifactType ArtifactType::pgo{"pgo"};
inline constexpr ArtifactType ArtifactType::engine{"engine"};

/// One artifact of some type, as stores and bundles hold it.
struct Entry {
  Key key;
  Bytes content{};
  /// What a typed layer says about the content. It stands apart so that large content never has
  /// to be copied to join it.
  Bytes metadata{};
  /// How long the compile took, and so what each hit saves.
  std::chrono::nanoseconds compile_time{};
};

/// An entry as a listing shows it.
struct EntryInfo {
  Key key;
  std::uint64_t size = 0;  ///< Of the content.
};

/// Throws an `Error` if the entry is past a limit.
PREHEAT_API void check_limits(const Entry& entry);

}  // namespace preheat

template <>
struct fmt::formatter<preheat::ArtifactType> : preheat::detail::ToStringFormatter {};
