#include <atomic>

#include <gmock/gmock.h>

#include <preheat/artifact_manager.hpp>
#include <preheat/bundle/signature.hpp>
#include <preheat/detail/core/wait.hpp>
#include <preheat/store/disk_cache.hpp>

#include "support/captured_log.hpp"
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
  std::vector<std::optional<Entry>> get_many(ArtifactType type,
                                             std::span<const Key> keys) override {
    if (keys.size() <= longest_batch) return Store::get_many(type, keys);
    ++refusals;
    throw Error(ErrorCode::limit_exceeded, "the batch is too large");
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
  std::atomic<bool> is_down = false;
  std::atomic<int> refusals = 0;
  std::size_t longest_batch = SIZE_MAX;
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

TEST_F(RemoteTier, UploadsWaitOutARest) {
  using namespace std::chrono_literals;
  server->put(tunings, {"taken", std::string("1")});
  auto& manager = host();
  server->is_down = true;
  for (int i = 0; i < 3; ++i) manager.get(kernels, "key");
  server->is_down = false;

  manager.put(kernels, "key", std::string("code"));
  for (const char* key : {"taken", "free"}) manager.put(tunings, key, std::string("2"));

  EXPECT_TRUE(detail::wait_until(1min, [&] { return manager.flush_uploads(); }));
  EXPECT_EQ(published(kernels, "key"), "code");
  EXPECT_EQ(published(tunings, "taken"), "1");
  EXPECT_EQ(published(tunings, "free"), "2");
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
  EXPECT_GT(local->batches, 0);
  EXPECT_LE(local->batches, 10);
}

TEST_F(RemoteTier, PrefetchGetsEveryEntryOfABatchThatIsTooLarge) {
  std::vector<Key> keys;
  for (int i = 0; i < 30; ++i) server->put(kernels, {keys.emplace_back(std::to_string(i))});
  server->longest_batch = 1;
  EXPECT_THAT(host().prefetch(kernels, keys), ElementsAre());
  EXPECT_GT(server->refusals, 0);
  EXPECT_THAT(log.lines(), ElementsAre());
}

TEST_F(RemoteTier, PrefetchAsksForEnginesOneByOne) {
  std::vector<Key> keys;
  keys.reserve(30);
  for (int i = 0; i < 30; ++i) keys.emplace_back(std::to_string(i));
  server->longest_batch = 1;
  EXPECT_EQ(host().prefetch(ArtifactType::engine, keys).size(), keys.size());
  EXPECT_EQ(server->refusals, 0);
}

TEST_F(RemoteTier, PrefetchTellsHowFarItHasCome) {
  const std::vector<Key> keys = {"a", "b", "c", "d"};
  server->put(kernels, {"b"});
  std::vector<double> shares;
  host().prefetch(ArtifactType::engine, keys, [&](std::uint64_t done, std::uint64_t total) {
    shares.push_back(static_cast<double>(done) / static_cast<double>(total));
  });
  EXPECT_THAT(shares, ElementsAre(0.25, 0.5, 0.75, 1));
}

TEST_F(RemoteTier, AStoreThatChecksNoSignaturesIsNotUsedUnderTrust) {
  PrivateKey::generate().write_pair(folder / "key");
  server->put(kernels, {"key", std::string("code")});
  EXPECT_FALSE(host({.trust = {{folder / "key.pub"}}}).get(kernels, "key"));
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("checks no signatures")));
}

TEST_F(RemoteTier, ARemoteThatIsSetButNotAttachedGivesOneWarning) {
  ArtifactManager manager({.dir = folder.path(), .remote = "redis://:hunter2@127.0.0.1"});
  manager.get_or_compile(kernels, "key", giving("code"));
  EXPECT_THAT(log.lines(), ElementsAre(AllOf(HasSubstr("attach"), Not(HasSubstr("hunter2")))));
}

}  // namespace
}  // namespace preheat::testing
