#include <atomic>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include <preheat/detail/core/background_thread.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/made_once.hpp>
#include <preheat/detail/core/mutex.hpp>
#include <preheat/detail/core/wait.hpp>
#include <preheat/detail/store/upload_queue.hpp>

namespace preheat::detail {

// The thread lives only while there is work, so nothing sleeps on a condition across a fork.
class UploadQueue::State : public std::enable_shared_from_this<State> {
 public:
  explicit State(Options options) : options_(std::move(options)) {}

  bool push(Upload upload) {
    if (!enrolled_.exchange(true)) Enrolled::all().add(weak_from_this());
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
    // A refusal from before this call may be out of date.
    const std::uint64_t earlier = attempts_;
    wait_while_moving(patience, [&] { return is_idle() || last_refused_ > earlier; });
    return is_idle();
  }

  /// Leaves no thread behind, since the libraries that an upload uses are about to be torn down.
  void finish() {
    is_closed_ = true;
    if (!wait_while_moving(options_.final_wait, [&] { return is_idle(); })) {
      warn(
          "gave up on {} of the uploads, which stood still for {} ms; PREHEAT_UPLOAD_WAIT sets "
          "that",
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
  /// The queues that the program's exit finishes.
  struct Enrolled {
    /// Exit handlers run in reverse order, so ours comes before those of the libraries that the
    /// store has loaded by now.
    static Enrolled& all() {
      return made_once([] {
        std::atexit([] { all().finish(); });
        return new Enrolled;
      });
    }

    void add(std::weak_ptr<State> state) {
      const std::scoped_lock lock(mutex);
      std::erase_if(states, [](const auto& each) { return each.expired(); });
      states.push_back(std::move(state));
    }

    void finish() {
      std::unique_lock lock(mutex);
      const auto copies = states;
      lock.unlock();
      for (const auto& each : copies) {
        if (const auto alive = each.lock()) alive->finish();
      }
    }

    Mutex mutex;
    std::vector<std::weak_ptr<State>> states;
  };

  /// Returns false if no upload moved or ended for `patience` before `done` said yes.
  bool wait_while_moving(std::chrono::milliseconds patience, const std::function<bool()>& done) {
    const auto movement = [this] { return ended_ + options_.activity(); };
    while (!done()) {
      const std::uint64_t seen = movement();
      if (!wait_until(patience, [&] { return done() || movement() != seen; })) return false;
      if (patience.count() == 0) return done();
      // An upload moves many times a millisecond, and the wait must not keep a core from it.
      wait_until(std::chrono::milliseconds(100), done);
    }
    return true;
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
    constexpr std::chrono::milliseconds longest_pause(50);
    while (const auto upload = pop()) {
      const auto is_over = [&] {
        const std::uint64_t attempt = ++attempts_;
        if (upload->run()) return true;
        if (is_closed_) {
          log(LogLevel::info, "{} of the uploads are left for later, since the remote is resting",
              drop_waiting() + 1);
          return true;
        }
        last_refused_ = attempt;
        return false;
      };
      wait_until(std::chrono::milliseconds::max(), is_over, longest_pause);
      ++ended_;
    }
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
  std::atomic<std::uint64_t> attempts_ = 0;
  std::atomic<std::uint64_t> ended_ = 0;
  std::atomic<std::uint64_t> last_refused_ = 0;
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
