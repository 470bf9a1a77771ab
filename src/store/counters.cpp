#include <array>
#include <atomic>
#include <mutex>
#include <thread>

#include <preheat/core/archive/in.hpp>
#include <preheat/detail/core/append_only_list.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/mutex.hpp>
#include <preheat/detail/core/seal.hpp>
#include <preheat/detail/store/counters.hpp>

#include "tally.hpp"

namespace preheat::detail {

/// Where one thread at a time counts for one type.
struct alignas(64) CountingSlot {
  ArtifactType type;
  /// A forked child leaves the slots that it inherits to its parent.
  std::uint64_t generation = fork_generation();
  std::atomic<bool> is_taken = true;
  std::optional<Tally> tally{};
  TierCounts unwritten{};
  Tally::Clock::time_point next_try{};

  bool is_own() const { return generation == fork_generation(); }
  bool try_lock() { return !is_taken.exchange(true, std::memory_order_acquire); }
  void lock() {
    while (!try_lock()) std::this_thread::yield();
  }
  void unlock() { is_taken.store(false, std::memory_order_release); }
};

namespace {

/// Nothing if the file is absent or damaged.
Counters::ByTier read_sealed_counts(const std::string& path) {
  const auto file = File::open_if_present(path, File::Access::read_quietly);
  const Bytes record = file ? file->read_at(0, 4096) : Bytes();
  const auto body = unseal("preheatC", record.view());
  return body ? decode<Counters::ByTier>(Bytes(*body, nullptr)) : Counters::ByTier();
}

}  // namespace

class Counters::State {
 public:
  State(std::optional<CacheFolder> cache, bool writable)
      : folder(std::move(cache)), writable_(folder && writable) {}

  /// A slot that is this thread's until it is unlocked.
  CountingSlot& take_slot(ArtifactType type) {
    // Threads start in lists of their own, or they would fight over a cache line at every hit.
    static std::atomic<std::size_t> threads = 0;
    thread_local const std::size_t thread = threads++;
    auto& slots = slots_.at(thread % slots_.size());
    CountingSlot* found = slots.find(
        [&](CountingSlot& slot) { return slot.type == type && slot.is_own() && slot.try_lock(); });
    return found ? *found : slots.add(type);
  }

  template <class Visit>
  void for_each_slot(Visit visit) {
    for (auto& slots : slots_) {
      slots.for_each([&](CountingSlot& slot) {
        if (slot.is_own()) visit(slot);
      });
    }
  }

  /// Counts that cannot be written stay for a later try.
  void write(CountingSlot& slot, Tally::Clock::time_point now) const noexcept try {
    if (!writable_) return;
    if (!slot.tally || !slot.tally->add(slot.unwritten, now)) {
      folder->create();
      if (!slot.tally.emplace(folder->of(slot.type)).add(slot.unwritten, now)) return;
    }
    slot.unwritten = {};
  } catch (const std::exception& error) {
    log(LogLevel::debug, "cannot keep the counts: {}", error.what());
    slot.tally.reset();
    slot.next_try = now + std::chrono::seconds(1);
  }

  const std::optional<CacheFolder> folder;

 private:
  bool writable_;
  std::array<AppendOnlyList<CountingSlot>, 8> slots_;
};

Counters::Counters(std::optional<CacheFolder> folder, bool writable)
    : state_(std::make_unique<State>(std::move(folder), writable)) {}

Counters::~Counters() { flush(); }

void Counters::add(ArtifactType type, Tier tier, const Counts& counts) {
  CountingSlot& slot = state_->take_slot(type);
  const std::scoped_lock lock(std::adopt_lock, slot);
  slot.unwritten.at(static_cast<std::size_t>(tier)) += counts;
  if (const auto now = Tally::Clock::now(); now >= slot.next_try) state_->write(slot, now);
}

Counters::ByTier Counters::of(ArtifactType type) {
  ByTier all;
  TierCounts sum{};
  state_->for_each_slot([&](CountingSlot& slot) {
    const std::scoped_lock lock(slot);
    if (slot.type == type) add_counts(sum, slot.unwritten);
  });
  if (state_->folder) {
    const TypeFolder folder = state_->folder->of(type);
    all = read_sealed_counts(folder.counters());
    for (const std::string& path : Tally::paths_in(folder)) add_counts(sum, Tally::read(path));
  }
  for (std::size_t tier = 0; tier < sum.size(); ++tier) {
    if (sum.at(tier) != Counts()) all[static_cast<Tier>(tier)] += sum.at(tier);
  }
  return all;
}

void Counters::flush() noexcept {
  state_->for_each_slot([&](CountingSlot& slot) {
    // An exit may come from a signal handler, on the very thread that holds the slot.
    const std::unique_lock lock(slot, std::try_to_lock);
    if (lock && slot.unwritten != TierCounts()) state_->write(slot, Tally::Clock::now());
  });
}

void Counters::clear(const TypeFolder& folder) {
  remove_file(folder.counters());
  for (const std::string& path : Tally::paths_in(folder)) remove_file(path);
}

}  // namespace preheat::detail
