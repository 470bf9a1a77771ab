#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <preheat/core/config.hpp>
#include <preheat/core/wait.hpp>
#include <preheat/store/lock_table.hpp>

namespace preheat::detail {

/// A thread's turn to compile one key, for as long as this object lives.
///
/// Making one waits until no other thread or process compiles the key. It goes ahead without the
/// lock if this very call chain holds it, if compiles wait for each other in a circle, if the
/// holder waives it, or if `patience` runs out.
class CompileTurn {
 public:
  /// Hands a thread's turns to a program that it runs. Its value is `turns_for_children()`.
  static constexpr const char* variable = "PREHEAT_COMPILING";

  CompileTurn(LockTable& locks, ArtifactType type, const Key& key,
              std::chrono::milliseconds patience)
      : locks_(locks), number_(lock_number(type, key)) {
    const std::vector<std::uint64_t> outer = turns();
    if (std::ranges::count(outer, number_) == 0 && !wait(outer, patience)) {
      warn("{} {} is still being compiled elsewhere after {} s, so it is compiled here too", type,
           quote(key.text()), patience.count() / 1000);
    }
    outer_ = std::exchange(innermost(), this);
  }
  CompileTurn(const CompileTurn&) = delete;
  CompileTurn& operator=(const CompileTurn&) = delete;
  ~CompileTurn() { innermost() = outer_; }

  /// False if it went ahead without the lock.
  bool is_exclusive() const noexcept { return hold_ != nullptr; }
  bool has_waited() const noexcept { return has_waited_; }

  /// Says that no entry will come, so that those who wait compile at once and not one by one. It
  /// takes a few of their polls, which only a long compile repays.
  void waive(std::chrono::nanoseconds compile_time) {
    constexpr std::chrono::milliseconds notice{20};
    if (!hold_ || compile_time < 10 * notice) return;
    const auto mark = locks_.try_lock(number_ + waived);
    std::this_thread::sleep_for(notice);
  }

  /// Whether this thread is inside a compile, and so whether others may be waiting for it.
  static bool is_compiling() { return !turns().empty(); }

  static std::string turns_for_children() {
    std::string text;
    for (const std::uint64_t number : turns()) text += std::to_string(number) + ',';
    return text;
  }

 private:
  // The numbers after a key's own are marks that its holder sets.
  static constexpr std::uint64_t holder_waits = 1;
  static constexpr std::uint64_t waived = 2;

  /// 61 bits of a digest, times four.
  static std::uint64_t lock_number(ArtifactType type, const Key& key) {
    return Sha256().update(key.digest().view()).update(type.name()).finish().prefix() >> 3 << 2;
  }

  /// A forked child inherits it with the thread.
  static const CompileTurn*& innermost() {
    thread_local const CompileTurn* turn = nullptr;
    return turn;
  }

  /// The turns of this thread's callers, and of the programs that ran this one.
  static std::vector<std::uint64_t> turns() {
    std::vector<std::uint64_t> numbers;
    for (const std::string& text : split_list(environment(variable).value_or(""), ',')) {
      std::from_chars(text.data(), text.data() + text.size(), numbers.emplace_back());
    }
    for (const CompileTurn* turn = innermost(); turn != nullptr; turn = turn->outer_) {
      numbers.push_back(turn->number_);
    }
    return numbers;
  }

  /// Returns false if the patience ran out.
  bool wait(const std::vector<std::uint64_t>& outer, std::chrono::milliseconds patience) {
    // In a circle every holder is waiting, and at least one for a lower number than its own.
    const bool must_yield = !outer.empty() && number_ < std::ranges::max(outer);
    std::vector<std::unique_ptr<LockTable::Hold>> marks(outer.size());
    return wait_until(patience, [&] {
      hold_ = locks_.try_lock(number_);
      if (hold_) return true;
      has_waited_ = true;
      for (std::size_t i = 0; i < outer.size(); ++i) {
        if (!marks[i]) marks[i] = locks_.try_lock(outer[i] + holder_waits);
      }
      return locks_.is_locked(number_ + waived) ||
             (must_yield && locks_.is_locked(number_ + holder_waits));
    });
  }

  LockTable& locks_;
  std::uint64_t number_;
  const CompileTurn* outer_ = nullptr;
  std::unique_ptr<LockTable::Hold> hold_;
  bool has_waited_ = false;
};

}  // namespace preheat::detail
