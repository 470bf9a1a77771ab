#include <csignal>
#include <future>

#include <gmock/gmock.h>

#include <preheat/artifact_manager.hpp>
#include <preheat/store/disk_cache.hpp>
#include <preheat/store/upload_queue.hpp>

#include "support/captured_log.hpp"
#include "support/child.hpp"
#include "support/matchers.hpp"
#include "support/scratch.hpp"

namespace preheat::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
constexpr auto kernels = ArtifactType::inductor;
constexpr auto tunings = ArtifactType::autotune;

/// A folder that stands in for a server, with leases that nobody renews.
class FolderServer final : public Store {
 public:
  std::optional<Entry> get(ArtifactType type, const Key& key) override {
    ++reads;
    if (is_down) throw std::runtime_error("the server is down");
    return disk_.get(type, key);
  }
  bool put(ArtifactType type, const Entry& entry) override {
    is_paused.wait(true);
    return disk_.put(type, entry);
  }
  bool put_many(ArtifactType type, std::span<const Entry> entries) override {
    ++batches;
    return disk_.put_many(type, entries);
  }
  bool remove(ArtifactType type, const Key& key) override { return disk_.remove(type, key); }
  std::vector<EntryInfo> list(ArtifactType type) override { return disk_.list(type); }
  bool offers_leases() const override { return has_leases; }
  std::unique_ptr<Lease> try_lease(ArtifactType /*type*/, const Key& /*key*/) override {
    ++leases;
    return std::make_unique<Lease>();
  }

  void resume() {
    is_paused = false;
    is_paused.notify_all();
  }

  std::atomic<int> reads = 0;
  std::atomic<int> leases = 0;
  std::atomic<int> batches = 0;
  std::atomic<bool> is_paused = false;
  bool is_down = false;
  bool has_leases = false;

 private:
  Scratch folder_;
  DiskCache disk_{{.dir = folder_.path()}};
};

class RemoteTier : public ::testing::Test {
 protected:
  ArtifactManager& host(Config config = {}) {
    config.dir = folder / std::to_string(folders++);
    hosts.push_back(std::make_unique<ArtifactManager>(config));
    hosts.back()->set_remote(server);
    return *hosts.back();
  }

  static auto giving(std::string text) {
    return [text = std::move(text)] { return Bytes(text); };
  }

  std::string published(ArtifactType type, const Key& key) const {
    return std::string(server->get(type, key).value_or(Entry{key}).content.view());
  }

  CapturedLog log;
  Scratch folder;
  int folders = 0;
  std::shared_ptr<FolderServer> server = std::make_shared<FolderServer>();
  std::vector<std::unique_ptr<ArtifactManager>> hosts;
};

TEST_F(RemoteTier, AHitIsAskedForOnceAndGoesIntoTheBundle) {
  server->put(kernels, {"key", std::string("code")});
  for (const Mode mode : {Mode::on, Mode::read_only}) {
    auto& manager = host({.mode = mode});
    server->reads = 0;
    EXPECT_EQ(manager.get_or_compile(kernels, "key", giving("fresh")).view(), "code");
    EXPECT_THAT(manager.get(kernels, "key"), is_hit("code"));
    EXPECT_THAT(manager.serialize().info.keys(kernels), ElementsAre("key"));
    EXPECT_EQ(server->reads, 1);
    EXPECT_EQ(manager.stats(kernels).tiers.at(Tier::remote).hits, 1);
  }
}

TEST_F(RemoteTier, ARefusedHitIsReplaced) {
  for (const ArtifactType& type : {kernels, tunings}) {
    server->put(type, {"key", std::string("1")});
    auto& manager = host();
    const auto accept = [](const Bytes& hit) { return hit.view() != "1"; };
    EXPECT_EQ(manager.get_or_compile(type, "key", giving("2"), accept).view(), "2");
    EXPECT_TRUE(manager.flush_uploads());
    EXPECT_EQ(published(type, "key"), "2");
  }
}

TEST_F(RemoteTier, AnUploadIsOffThePathAndOutlivesItsSource) {
  server->is_paused = true;
  std::string source = "code";
  for (const std::uint64_t room : {1 << 20, 1}) {
    auto& manager = host({.max_size = room});
    manager.put(kernels, "in front", std::string("other"));
    manager.put(kernels, std::to_string(room), Bytes(source, nullptr));
  }
  source[0] = 'm';
  server->resume();
  hosts.clear();
  EXPECT_EQ(published(kernels, "1048576"), "code");
  EXPECT_EQ(published(kernels, "1"), "code");
}

TEST_F(RemoteTier, TheFirstTuningResultStaysUntilARefresh) {
  host().put(tunings, "key", std::string("1"));
  auto& later = host();
  later.put(tunings, "key", std::string("2"));
  EXPECT_THAT(later.get(tunings, "key"), is_hit("1"));
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("PREHEAT_MODE=refresh")));
  host({.mode = Mode::refresh}).put(tunings, "key", std::string("3"));
  EXPECT_EQ(published(tunings, "key"), "3");
}

TEST_F(RemoteTier, ModesThatForbidItPublishNothing) {
  server->has_leases = true;
  for (const Mode mode : {Mode::off, Mode::read_only}) {
    for (const ArtifactType& type : {kernels, tunings}) {
      host({.mode = mode}).get_or_compile(type, "key", giving("1"));
      host({.remote_mode = mode}).get_or_compile(type, "key", giving("1"));
      hosts.clear();
      EXPECT_EQ(published(type, "key"), "");
    }
  }
  EXPECT_EQ(server->leases, 0);
}

TEST_F(RemoteTier, ACompileThatAsksForItsOwnKeyTakesNoSecondLease) {
  server->has_leases = true;
  auto& manager = host();
  manager.get_or_compile(kernels, "key",
                         [&] { return manager.get_or_compile(kernels, "key", giving("code")); });
  EXPECT_EQ(server->leases, 1);
  EXPECT_EQ(published(kernels, "key"), "code");
}

TEST_F(RemoteTier, AServerThatIsDownIsAskedThreeTimesAndToldOfOnce) {
  server->is_down = true;
  auto& manager = host();
  for (int i = 0; i < 5; ++i) EXPECT_FALSE(manager.get(kernels, "key"));
  EXPECT_EQ(server->reads, 3);
  EXPECT_EQ(manager.stats(kernels).tiers.at(Tier::remote), (Counts{.misses = 5, .errors = 3}));
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("the server is down")));
}

TEST_F(RemoteTier, PrefetchAsksOnlyForWhatThisMachineLacks) {
  server->put(kernels, {"there", std::string("code")});
  auto& manager = host({.remote_mode = Mode::read_only});
  manager.put(kernels, "here", std::string("code"));
  const std::vector<Key> keys = {"here", "nowhere", "there"};
  EXPECT_THAT(manager.prefetch(kernels, keys), ElementsAre("nowhere"));
  EXPECT_THAT(manager.get(kernels, "there"), is_hit("code"));
  EXPECT_EQ(server->reads, 2);
  EXPECT_EQ(manager.stats(kernels).total().hits, 1);
}

TEST_F(RemoteTier, PrefetchStoresInBatches) {
  std::vector<Key> keys;
  for (int i = 0; i < 100; ++i) {
    keys.emplace_back(std::to_string(i));
    if (i != 70) server->put(kernels, {keys.back(), std::to_string(i)});
  }
  const auto local = std::make_shared<FolderServer>();
  auto& manager = host();
  manager.set_store(kernels, local);
  EXPECT_THAT(manager.prefetch(kernels, keys), ElementsAre("70"));
  EXPECT_THAT(manager.get(kernels, "99"), is_hit("99"));
  EXPECT_EQ(local->batches, 4);
}

TEST_F(RemoteTier, ARemoteThatIsSetButNotAttachedGivesOneWarning) {
  ArtifactManager manager({.dir = folder.path(), .remote = "redis://:hunter2@127.0.0.1"});
  manager.get_or_compile(kernels, "key", giving("code"));
  EXPECT_THAT(log.lines(), ElementsAre(AllOf(HasSubstr("attach"), Not(HasSubstr("hunter2")))));
}

TEST(UploadQueue, LeavesSignalsToTheProgramsOwnThreads) {
  const auto blocks_sigterm = [] {
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, nullptr, &mask);
    return sigismember(&mask, SIGTERM) == 1;
  };
  bool is_blocked_there = false;
  detail::UploadQueue({.most_bytes = 0, .final_wait = std::chrono::hours(1), .interrupt = [] {}})
      .push({[&] { is_blocked_there = blocks_sigterm(); }, 0});
  EXPECT_TRUE(is_blocked_there);
  EXPECT_FALSE(blocks_sigterm());
}

TEST(UploadQueue, TakesNoMoreOnceItsLastWaitHasBegun) {
  using namespace std::chrono_literals;
  bool was_refused = false;
  {
    detail::UploadQueue queue({.most_bytes = 0, .final_wait = 1h, .interrupt = [] {}});
    const auto is_refused = [&] { return !queue.push({[] {}, 0}); };
    queue.push(
        {[&was_refused, is_refused] { was_refused = detail::wait_until(30s, is_refused); }, 0});
  }
  EXPECT_TRUE(was_refused);
}

TEST(UploadQueue, HoldsOnlySoMuchAndLeavesItsUploadsToTheParent) {
  using namespace std::chrono_literals;
  std::promise<void> gate;
  const auto opened = gate.get_future();
  std::atomic<int> done = 0;
  detail::UploadQueue queue({.most_bytes = 100, .final_wait = 1h, .interrupt = [] {}});
  queue.push({[&] { opened.wait(); }, 0});
  EXPECT_TRUE(queue.push({[&] { ++done; }, 60}));
  EXPECT_FALSE(queue.push({[&] { ++done; }, 60}));
  EXPECT_FALSE(queue.flush(1ms));
  EXPECT_TRUE(Child([&] { return queue.flush(0ms) && done == 0; }).passed());
  gate.set_value();
  EXPECT_TRUE(queue.flush(1h));
  EXPECT_EQ(done, 1);
  EXPECT_TRUE(Child([&] {
                queue.push({[&] { ++done; }, 100});
                return queue.flush(1min) && done == 2;
              }).passed());
}

}  // namespace
}  // namespace preheat::testing
