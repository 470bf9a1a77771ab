#include <cstdlib>
#include <deque>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include <preheat/core/background_thread.hpp>
#include <preheat/core/log.hpp>
#include <preheat/core/mutex.hpp>
#include <preheat/core/parallel.hpp>
#include <preheat/store/upload_queue.hpp>

namespace preheat::detail {

// The thread lives only while there is work, so nothing sleeps on a condition across a fork.
class UploadQueue::State : public std::enable_shared_from_this<State> {
 public:
  explicit State(Options options) : options_(std::move(options)) {}

  bool push(Upload upload) {
    if (!enrolled_.exchange(true)) finish_at_exit(weak_from_this());
    std::unique_ptr<std::jthread> finished;
    const auto lock = lock_own();
    if (is_closed_ || bytes_ + upload.bytes > options_.most_bytes) return false;
    if (!working_) {
      try {
        finished = std::exchange(worker_, start_background_thread([this] { work(); }));
      } catch (const std::system_error&) {
        return false;
      }
      working_ = true;
    }
    bytes_ += upload.bytes;
    waiting_.push_back(std::move(upload));
    return true;
  }

  bool flush(std::chrono::milliseconds patience) {
    return wait_until(patience, [&] { return is_idle(); });
  }

  /// Leaves no thread behind, since the libraries that an upload uses are about to be torn down.
  void finish() {
    is_closed_ = true;
    if (!flush(options_.final_wait)) {
      warn("gave up on {} of the uploads to the remote after {} ms; PREHEAT_UPLOAD_WAIT sets that",
           drop_waiting() + 1, options_.final_wait.count());
      wait_until(std::chrono::milliseconds::max(), [&] {
        drop_waiting();
        options_.interrupt();
        return is_idle();
      });
    }
    std::unique_ptr<std::jthread> finished;
    const auto lock = lock_own();
    finished = std::move(worker_);
  }

 private:
  /// Exit handlers run in reverse order, so this one comes before those of the libraries that the
  /// store has loaded by now.
  static void finish_at_exit(std::weak_ptr<State> state) {
    struct Enrolled {
      Mutex mutex;
      std::vector<std::weak_ptr<State>> states;
    };
    static auto* const all = new Enrolled;
    [[maybe_unused]] static const int registered = std::atexit([] {
      std::unique_lock lock(all->mutex);
      const auto states = all->states;
      lock.unlock();
      for (const auto& enrolled : states) {
        if (const auto alive = enrolled.lock()) alive->finish();
      }
    });
    const std::scoped_lock lock(all->mutex);
    std::erase_if(all->states, [](const auto& enrolled) { return enrolled.expired(); });
    all->states.push_back(std::move(state));
  }

  /// Locks the queue. In a forked child, first leaves the parent's uploads to the parent.
  std::unique_lock<Mutex> lock_own() {
    std::unique_lock lock(mutex_);
    if (std::exchange(generation_, fork_generation()) != fork_generation()) {
      abandon(worker_);
      waiting_.clear();
      bytes_ = 0;
      working_ = false;
    }
    return lock;
  }

  void work() {
    while (const auto upload = pop()) upload->run();
  }

  std::optional<Upload> pop() {
    const auto lock = lock_own();
    working_ = !waiting_.empty();
    if (!working_) return std::nullopt;
    Upload next = std::move(waiting_.front());
    waiting_.pop_front();
    bytes_ -= next.bytes;
    return next;
  }

  std::size_t drop_waiting() {
    std::deque<Upload> dropped;
    const auto lock = lock_own();
    dropped.swap(waiting_);
    bytes_ = 0;
    return dropped.size();
  }

  bool is_idle() {
    const auto lock = lock_own();
    return !working_;
  }

  Options options_;
  std::atomic<bool> enrolled_ = false;
  std::atomic<bool> is_closed_ = false;
  Mutex mutex_;
  std::deque<Upload> waiting_;
  std::uint64_t bytes_ = 0;
  bool working_ = false;
  std::uint64_t generation_ = fork_generation();
  std::unique_ptr<std::jthread> worker_;
};

UploadQueue::UploadQueue(Options options) : state_(std::make_shared<State>(std::move(options))) {}

UploadQueue::~UploadQueue() { state_->finish(); }

bool UploadQueue::push(Upload upload) { return state_->push(std::move(upload)); }

bool UploadQueue::flush(std::chrono::milliseconds patience) { return state_->flush(patience); }

}  // namespace preheat::detail
