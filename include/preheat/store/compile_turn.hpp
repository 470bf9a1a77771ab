#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include <preheat/core/config.hpp>
#include <preheat/core/parallel.hpp>
#include <preheat/store/lock_table.hpp>

namespace preheat::detail {

/// A thread's turn to compile one key, for as long as this object lives.
///
/// Making one waits until no other thread or process compiles the key. It goes ahead without the
/// lock, rather than wait for ever, if this very call chain holds it, if compiles wait for each
/// other in a circle, or if `patience` runs out.
class CompileTurn {
 public:
  /// Hands a thread's turns to a program that it runs. Its value is `turns_for_children()`.
  static constexpr const char* variable = "PREHEAT_COMPILING";

  CompileTurn(LockTable& locks, ArtifactType type, const Key& key,
              std::chrono::milliseconds patience) {
    const std::uint64_t number = lock_number(type, key);
    if (std::ranges::count(turns(), number) == 0 && !wait(locks, number, patience)) {
      warn("{} {} is still being compiled elsewhere after {} s, so it is compiled here too", type,
           quote(key.text()), patience.count() / 1000);
    }
    turns().push_back(number);
  }
  CompileTurn(const CompileTurn&) = delete;
  CompileTurn& operator=(const CompileTurn&) = delete;
  ~CompileTurn() { turns().pop_back(); }

  /// False if it went ahead without the lock.
  bool is_exclusive() const noexcept { return hold_ != nullptr; }

  /// Whether this thread is inside a compile, and so whether others may be waiting for it.
  static bool is_compiling() { return !turns().empty(); }

  static std::string turns_for_children() {
    std::string text;
    for (const std::uint64_t number : turns()) text += std::to_string(number) + ',';
    return text;
  }

 private:
  /// An even number, of 62 bits of a digest. The odd one after it says that its holder is waiting.
  static std::uint64_t lock_number(ArtifactType type, const Key& key) {
    return Sha256().update(key.digest().view()).update(type.name()).finish().prefix() >> 2 << 1;
  }

  /// The turns of this thread's callers. A forked child inherits them with the thread.
  static std::vector<std::uint64_t>& turns() {
    thread_local std::vector<std::uint64_t> numbers = [] {
      std::vector<std::uint64_t> inherited;
      for (const std::string& text : split_list(environment(variable).value_or(""), ',')) {
        std::from_chars(text.data(), text.data() + text.size(), inherited.emplace_back());
      }
      return inherited;
    }();
    return numbers;
  }

  /// Returns false if the patience ran out.
  bool wait(LockTable& locks, std::uint64_t number, std::chrono::milliseconds patience) {
    const std::vector<std::uint64_t>& outer = turns();
    // In a circle every holder is waiting, and at least one for a lower number than its own.
    const bool must_yield = !outer.empty() && number < std::ranges::max(outer);
    std::vector<std::unique_ptr<LockTable::Hold>> waiting_marks(outer.size());
    return wait_until(patience, [&] {
      hold_ = locks.try_lock(number);
      if (hold_) return true;
      for (std::size_t i = 0; i < outer.size(); ++i) {
        if (!waiting_marks[i]) waiting_marks[i] = locks.try_lock(outer[i] + 1);
      }
      return must_yield && locks.is_locked(number + 1);
    });
  }

  std::unique_ptr<LockTable::Hold> hold_;
};

}  // namespace preheat::detail
