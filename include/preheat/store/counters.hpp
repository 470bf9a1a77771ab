#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <optional>

#include <preheat/core/append_only_list.hpp>
#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/core/lock_file.hpp>
#include <preheat/core/log.hpp>
#include <preheat/core/mutex.hpp>
#include <preheat/core/seal.hpp>
#include <preheat/store/cache_folder.hpp>
#include <preheat/store/stats.hpp>

namespace preheat::detail {

/// Counts hits, misses and errors in memory, and adds them to each type's file of counts: at most
/// once a second while they come, and at the end. Counting never waits and never throws.
class Counters {
 public:
  using ByTier = std::map<Tier, Counts>;

  /// With no folder, or if it is not `writable`, the counts stay in memory.
  Counters(std::optional<CacheFolder> folder, bool writable)
      : folder_(std::move(folder)), writable_(folder_ && writable) {}
  ~Counters() { flush(); }

  void add(ArtifactType type, Tier tier, const Counts& counts) {
    drop_inherited();
    slot_for(type, tier).add(counts);
    const auto now = Clock::now();
    auto due = next_flush_.load(std::memory_order_relaxed);
    if (now >= due && next_flush_.compare_exchange_strong(due, now + interval)) flush({});
  }

  /// The counts of all processes, with those that this one has not yet written.
  ByTier of(ArtifactType type) {
    flush();
    ByTier all;
    if (folder_) {
      const auto file = File::open_if_present(folder_->of(type).counters(), File::Access::read);
      if (file) all = read(*file);
    }
    for_each_slot([&](Slot& slot) {
      if (slot.type == type && slot.peek() != Counts{}) all[slot.tier] += slot.peek();
    });
    return all;
  }

  /// Counts that cannot be written stay for the next try.
  void flush(std::chrono::milliseconds patience = interval) noexcept {
    drop_inherited();
    if (!writable_) return;
    for_each_slot([&](Slot& slot) {
      const Counts counts = slot.take();
      if (counts != Counts{} && !write(slot, counts, patience)) slot.add(counts);
    });
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::string_view magic = "preheatC";
  static constexpr std::chrono::seconds interval{1};

  struct alignas(64) Slot {
    ArtifactType type;
    Tier tier;
    std::atomic<std::uint64_t> hits{};
    std::atomic<std::uint64_t> misses{};
    std::atomic<std::uint64_t> errors{};
    std::atomic<std::int64_t> saved{};

    void add(const Counts& counts) {
      if (counts.hits != 0) hits += counts.hits;
      if (counts.misses != 0) misses += counts.misses;
      if (counts.errors != 0) errors += counts.errors;
      if (counts.time_saved.count() != 0) saved += counts.time_saved.count();
    }
    Counts peek() const { return {hits, misses, errors, std::chrono::nanoseconds(saved)}; }
    Counts take() {
      return {hits.exchange(0), misses.exchange(0), errors.exchange(0),
              std::chrono::nanoseconds(saved.exchange(0))};
    }
  };

  /// Threads count in slots of their own, or they would fight over a cache line at every hit.
  Slot& slot_for(ArtifactType type, Tier tier) {
    static std::atomic<std::size_t> threads = 0;
    thread_local const std::size_t thread = threads++;
    auto& slots = slots_.at(thread % slots_.size());
    Slot* found = slots.find([&](Slot& slot) { return slot.tier == tier && slot.type == type; });
    return found ? *found : slots.add(type, tier);
  }

  template <class Visit>
  void for_each_slot(Visit visit) {
    for (auto& slots : slots_) slots.for_each(visit);
  }

  /// The parent will write what a forked child inherits.
  void drop_inherited() {
    const std::uint64_t generation = fork_generation();
    if (generation_.load(std::memory_order_relaxed) == generation) return;
    if (generation_.exchange(generation) != generation) for_each_slot(std::mem_fn(&Slot::take));
  }

  bool write(const Slot& slot, const Counts& counts, std::chrono::milliseconds patience) const try {
    folder_->create();
    LockFile lock(folder_->of(slot.type).counters());
    if (lock.lock(0, patience) == File::Lock::busy) return false;
    ByTier all = read(lock.file());
    all[slot.tier] += counts;
    const std::string record = seal(magic, encode(all));
    lock.file().write_at(0, record);
    lock.file().truncate(record.size());
    return true;
  } catch (const std::exception& error) {
    log(LogLevel::debug, "cannot keep the counts: {}", error.what());
    return false;
  }

  /// A damaged file starts the counts afresh.
  static ByTier read(const File& file) {
    const Bytes record = file.read_at(0, 4096);
    const auto body = unseal(magic, record.view());
    return body ? decode<ByTier>(Bytes(*body, nullptr)) : ByTier{};
  }

  std::optional<CacheFolder> folder_;
  bool writable_;
  std::array<AppendOnlyList<Slot>, 8> slots_;
  std::atomic<Clock::time_point> next_flush_ = Clock::now() + interval;
  std::atomic<std::uint64_t> generation_ = fork_generation();
};

}  // namespace preheat::detail
