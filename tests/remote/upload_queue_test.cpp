#include <atomic>
#include <csignal>
#include <future>

#include <gmock/gmock.h>

#include <preheat/detail/core/wait.hpp>
#include <preheat/detail/store/upload_queue.hpp>

#include "support/captured_log.hpp"
#include "support/child.hpp"

namespace preheat::testing {
namespace {

detail::UploadQueue::Upload doing(std::function<void()> work, std::uint64_t bytes = 0) {
  const auto run = [work = std::move(work)] {
    work();
    return true;
  };
  return {run, bytes};
}

TEST(UploadQueue, LeavesSignalsToTheProgramsOwnThreads) {
  const auto blocks_sigterm = [] {
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, nullptr, &mask);
    return sigismember(&mask, SIGTERM) == 1;
  };
  bool is_blocked_there = false;
  detail::UploadQueue({.most_bytes = 0, .final_wait = std::chrono::hours(1), .interrupt = [] {}})
      .push(doing([&] { is_blocked_there = blocks_sigterm(); }));
  EXPECT_TRUE(is_blocked_there);
  EXPECT_FALSE(blocks_sigterm());
}

TEST(UploadQueue, TakesNoMoreOnceItsLastWaitHasBegun) {
  using namespace std::chrono_literals;
  bool was_refused = false;
  {
    detail::UploadQueue queue({.most_bytes = 0, .final_wait = 1h, .interrupt = [] {}});
    const auto is_refused = [&] { return !queue.push(doing([] {})); };
    queue.push(
        doing([&was_refused, is_refused] { was_refused = detail::wait_until(30s, is_refused); }));
  }
  EXPECT_TRUE(was_refused);
}

TEST(UploadQueue, HoldsOnlySoMuchAndLeavesItsUploadsToTheParent) {
  using namespace std::chrono_literals;
  std::promise<void> gate;
  const auto opened = gate.get_future();
  std::atomic<int> done = 0;
  detail::UploadQueue queue({.most_bytes = 100, .final_wait = 1h, .interrupt = [] {}});
  queue.push(doing([&] { opened.wait(); }));
  EXPECT_TRUE(queue.push(doing([&] { ++done; }, 60)));
  EXPECT_FALSE(queue.push(doing([&] { ++done; }, 60)));
  EXPECT_FALSE(queue.flush(1ms));
  EXPECT_TRUE(Child([&] { return queue.flush(0ms) && done == 0; }).passed());
  gate.set_value();
  EXPECT_TRUE(queue.flush(1h));
  EXPECT_EQ(done, 1);
  EXPECT_TRUE(Child([&] {
                queue.push(doing([&] { ++done; }, 100));
                return queue.flush(1min) && done == 2;
              }).passed());
}

TEST(UploadQueue, KeepsAnUploadThatIsPutOffAndThoseBehindIt) {
  using namespace std::chrono_literals;
  std::atomic<bool> is_time = false;
  std::atomic<bool> has_run = false;
  detail::UploadQueue queue({.most_bytes = 0, .final_wait = 1h, .interrupt = [] {}});
  queue.push({[&] { return is_time.load(); }, 0});
  queue.push(doing([&] { has_run = true; }));
  EXPECT_FALSE(queue.flush(1h));
  EXPECT_FALSE(has_run);
  is_time = true;
  EXPECT_TRUE(queue.flush(1h));
  EXPECT_TRUE(has_run);
}

TEST(UploadQueue, ItsLastWaitGoesOnWhileAnUploadMoves) {
  using namespace std::chrono_literals;
  std::atomic<std::uint64_t> activity = 0;
  bool was_interrupted = false;
  detail::UploadQueue({.most_bytes = 0,
                       .final_wait = 1ms,
                       .interrupt = [&] { was_interrupted = true; },
                       .activity = [&] { return ++activity; }})
      .push(doing([&] { detail::wait_until(1min, [&] { return activity > 6; }); }));
  EXPECT_FALSE(was_interrupted);
}

TEST(UploadQueue, EndsWithoutWaitingForWhatIsPutOff) {
  const CapturedLog log;
  detail::UploadQueue({.most_bytes = 0, .final_wait = std::chrono::seconds(30), .interrupt = [] {}})
      .push({[] { return false; }, 0});
  EXPECT_THAT(log.lines(), ::testing::Each(::testing::Not(::testing::HasSubstr("gave up"))));
}

}  // namespace
}  // namespace preheat::testing
