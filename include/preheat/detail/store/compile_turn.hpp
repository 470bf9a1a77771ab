#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/detail/store/lock_table.hpp>
#include <preheat/detail/store/patience.hpp>

namespace preheat::detail {

/// The turn to compile one key, for as long as this object lives. It counts as the turn of the
/// thread that made it, and may end on any thread.
class CompileTurn {
 public:
  enum class Outcome {
    exclusive,
    waived,  ///< The holder says that no entry will come.
    /// This thread holds the lock already, compiles wait for each other in a circle, or the
    /// patience is over.
    taken,
  };

  /// Hands a thread's turns to a program that it runs. Its value is `turns_for_children()`.
  static constexpr const char* variable = "PREHEAT_COMPILING";

  /// Waits until no other thread or process compiles the key.
  CompileTurn(LockTable& locks, ArtifactType type, const Key& key, Patience& patience);
  CompileTurn(const CompileTurn&) = delete;
  CompileTurn& operator=(const CompileTurn&) = delete;
  ~CompileTurn();

  Outcome outcome() const noexcept { return outcome_; }

  /// Says that no entry will come, so that those who wait compile at once and not one by one. It
  /// takes a few of their polls, so it is done only after a long compile.
  void waive(std::chrono::nanoseconds compile_time);

  /// Whether this thread is inside a compile, and so whether others may be waiting for it.
  PREHEAT_API static bool is_compiling();

  static std::string turns_for_children();

 private:
  Outcome wait(const std::vector<std::uint64_t>& outer, Patience& patience);

  LockTable& locks_;
  std::uint64_t number_;
  std::unique_ptr<LockTable::Hold> hold_;
  Outcome outcome_ = Outcome::taken;
};

}  // namespace preheat::detail
