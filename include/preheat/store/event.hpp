#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string_view>

#include <preheat/core/artifact.hpp>
#include <preheat/store/stats.hpp>

namespace preheat {

/// Something that a manager has done. What it points to is valid only during the observer's call.
struct Event {
  enum class Kind { hit, miss, store, eviction, error };

  Kind kind;
  ArtifactType type;
  /// For a miss, the last one that was asked.
  Tier tier = Tier::local;
  /// Null for an eviction or an error.
  const Key* key = nullptr;
  /// Of the content; for an eviction, what the entry took on disk.
  std::uint64_t size = 0;
  std::chrono::nanoseconds compile_time{};
  std::string_view error{};
};

/// Called on the thread that does the work, so it must be quick, and safe from many threads.
using Observer = std::function<void(const Event&)>;

}  // namespace preheat
