#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <mutex>
#include <thread>
#include <unordered_set>

#include <preheat/detail/core/mutex.hpp>

namespace preheat::detail {
namespace {

std::atomic<std::uint64_t> forks = 0;

/// Every live mutex, so that `fork` can hold them all.
class Mutexes {
 public:
  static Mutexes& all() {
    static auto* const instance = new Mutexes;
    return *instance;
  }

  void add(Mutex* mutex) {
    const std::scoped_lock lock(guard_);
    mutexes_.insert(mutex);
  }

  void remove(Mutex* mutex) {
    const std::scoped_lock lock(guard_);
    mutexes_.erase(mutex);
  }

 private:
  Mutexes() {
    pthread_atfork([] { all().lock_all(); }, [] { all().unlock_all(); },
                   [] {
                     ++forks;
                     all().unlock_all();
                   });
  }

  /// Backs off from a busy mutex, since its holder may be waiting for one that we have.
  void lock_all() {
    while (true) {
      guard_.lock();
      const auto busy = std::ranges::find_if_not(mutexes_, &Mutex::try_lock);
      if (busy == mutexes_.end()) return;
      std::for_each(mutexes_.begin(), busy, std::mem_fn(&Mutex::unlock));
      guard_.unlock();
      std::this_thread::yield();
    }
  }

  void unlock_all() {
    std::ranges::for_each(mutexes_, &Mutex::unlock);
    guard_.unlock();
  }

  std::mutex guard_;
  std::unordered_set<Mutex*> mutexes_;
};

// Before any thread can fork in the middle of its making.
[[maybe_unused]] const auto& all_mutexes = Mutexes::all();

}  // namespace

Mutex::Mutex() { Mutexes::all().add(this); }

Mutex::~Mutex() { Mutexes::all().remove(this); }

void Mutex::wait_and_lock() noexcept {
  constexpr int spins = 200;
  constexpr int yields = 100;
  for (int tries = 0; locked_.load(std::memory_order_relaxed) || !try_lock();) {
    if (tries == spins + yields) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    } else if (++tries > spins) {
      std::this_thread::yield();
    }
  }
}

std::uint64_t fork_generation() noexcept { return forks.load(std::memory_order_relaxed); }

}  // namespace preheat::detail
