#include <map>
#include <mutex>

#include <preheat/autotune.hpp>
#include <preheat/store/disk_cache.hpp>

#include "store/fixture.hpp"
#include "support/child.hpp"

namespace preheat::testing {
namespace {

using Manager = WithCacheFolder;

TEST_F(Manager, RecordWritesNothingAndGetSeesTheLastContent) {
  ArtifactManager manager(config);
  manager.record(kernel, "key", bytes("first"));
  manager.record(kernel, "key", bytes("last"));
  EXPECT_THAT(manager.get(kernel, "key"), is_hit("last"));
  EXPECT_FALSE(fs::exists(dir));
  EXPECT_EQ(manager.serialize().info.count(), 1);
  EXPECT_EQ(manager.serialize().info.count(), 1);
}

TEST_F(Manager, ContainsAsksEveryTierAndChangesNothing) {
  const auto remote = std::make_shared<DiskCache>(DiskCacheOptions{.dir = scratch / "remote"});
  remote->put(kernel, {"remote"});
  ArtifactManager other({.dir = scratch / "other"});
  other.record(kernel, "mounted", {});
  other.save(scratch / "bundle");
  ArtifactManager(config).put(kernel, "stored", {});

  ArtifactManager manager(config);
  manager.set_remote(remote);
  manager.mount(scratch / "bundle");
  manager.record(kernel, "recorded", {});
  for (const char* key : {"recorded", "stored", "mounted", "remote"}) {
    EXPECT_TRUE(manager.contains(kernel, key)) << key;
  }
  EXPECT_FALSE(manager.contains(kernel, "absent"));
  EXPECT_EQ(manager.stats(kernel).total(), Counts{});
  EXPECT_THAT(manager.serialize().info.keys(kernel), ElementsAre("recorded"));
  EXPECT_THAT(entry_files(), SizeIs(1));
}

TEST_F(Manager, ClearEmptiesOnlyTheList) {
  ArtifactManager manager(config);
  manager.record(kernel, "recorded", bytes("1"));
  manager.put(kernel, "stored", bytes("2"));
  manager.clear();
  EXPECT_TRUE(manager.serialize().info.empty());
  EXPECT_FALSE(manager.get(kernel, "recorded"));
  EXPECT_THAT(manager.get(kernel, "stored"), is_hit("2"));
}

TEST_F(Manager, ABlobFromAWarmCacheEqualsOneFromAColdCache) {
  ArtifactManager cold(config);
  cold.get_or_compile(kernel, "key", [] { return bytes("code"); });
  ArtifactManager warm(config);
  warm.get_or_compile(kernel, "key", never_compiled);
  EXPECT_EQ(warm.serialize().blob, cold.serialize().blob);
  EXPECT_THAT(warm.serialize().info.keys(kernel), ElementsAre("key"));
}

TEST_F(Manager, LoadingFillsEachTypesCacheAndListsNothing) {
  ArtifactManager source({.dir = scratch / "source"});
  source.record(kernel, "key", bytes("code"));
  source.record(ArtifactType("mine"), "key", bytes("my own"));
  const CacheInfo saved = source.save(scratch / "blob");
  EXPECT_EQ(fmt::format("{}", saved),
            "2 artifacts, 10 B\n  inductor \"key\" (4 B)\n  mine \"key\" (6 B)");

  ArtifactManager manager(config);
  EXPECT_EQ(manager.load(scratch / "blob"), saved);
  EXPECT_TRUE(manager.serialize().info.empty());
  EXPECT_THAT(files_named(dir / "mine", ".ph-entry"), SizeIs(1));
  EXPECT_THAT(ArtifactManager(config).get(ArtifactType("mine"), "key"), is_hit("my own"));
}

TEST_F(Manager, WhatWasEvictedIsNamedAtASaveAndAfterALoad) {
  config.max_size = small_charge;
  ArtifactManager manager(config);
  manager.put(kernel, "evicted", bytes("1"));
  manager.put(kernel, "kept", bytes("2"));
  const CacheInfo saved = manager.serialize().info;
  EXPECT_THAT(saved.keys(kernel), ElementsAre("kept"));
  EXPECT_THAT(saved.missing.at(kernel), ElementsAre(CacheInfo::Item{"evicted", 1}));
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("inductor \"evicted\"")));

  manager.record(kernel, "evicted", bytes("1"));
  const CacheInfo loaded = manager.deserialize(manager.serialize().blob);
  EXPECT_EQ(loaded.count(), 1);
  EXPECT_THAT(loaded.missing.at(kernel), SizeIs(1));
  EXPECT_THAT(warnings.lines().back(), HasSubstr("not kept"));
}

TEST_F(Manager, WhatDoesNotFitIsReturnedListedAndHidesItsPredecessor) {
  config.max_size = small_charge;
  ArtifactManager manager(config);
  const Bytes large = random_bytes(10'000);
  manager.put(kernel, "key", bytes("stale"));
  EXPECT_FALSE(manager.put(kernel, "key", large));
  EXPECT_EQ(manager.get_or_compile(kernel, "other", [&] { return Bytes(large); }), large);
  EXPECT_EQ(manager.get(kernel, "key"), large);
  EXPECT_EQ(manager.serialize().info.size(), 2 * large.size());
  EXPECT_FALSE(ArtifactManager(config).get(kernel, "key"));
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("does not fit")));
}

TEST_F(Manager, WhatCannotBeStoredIsHeldOnlyUpToACap) {
  config.max_size = 0;
  ArtifactManager manager(config);
  const Bytes large = std::string(100 << 20, 'x');
  for (const char* key : {"a", "b", "c"}) manager.put(kernel, key, large);
  EXPECT_THAT(texts_of(manager.list(kernel)), ElementsAre("a", "b"));
  manager.clear();
  manager.put(kernel, "c", large);
  EXPECT_TRUE(manager.get(kernel, "c"));
}

class MapStore final : public Store {
 public:
  std::optional<Entry> get(ArtifactType /*type*/, const Key& key) override {
    const std::scoped_lock lock(mutex_);
    if (key.text() == "broken") throw std::runtime_error("the store is broken");
    const auto found = entries_.find(key.text());
    return found == entries_.end() ? std::nullopt : std::optional(found->second);
  }
  bool put(ArtifactType /*type*/, const Entry& entry) override {
    const std::scoped_lock lock(mutex_);
    entries_.insert_or_assign(entry.key.text(), entry);
    return true;
  }
  bool remove(ArtifactType /*type*/, const Key& /*key*/) override { return false; }
  std::vector<EntryInfo> list(ArtifactType /*type*/) override { return {}; }

 private:
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

TEST_F(Manager, SetStoreGivesATypeItsOwnDestination) {
  ArtifactManager source({.dir = scratch / "source"});
  source.record(kernel, "code", bytes("1"));
  source.record(ArtifactType::pgo, "profile", bytes("2"));
  ArtifactManager manager(config);
  const auto store = std::make_shared<MapStore>();
  manager.set_store(ArtifactType::pgo, store);

  EXPECT_EQ(manager.deserialize(source.serialize().blob).count(), 2);
  EXPECT_TRUE(store->contains(ArtifactType::pgo, "profile"));
  EXPECT_THAT(entry_files(), SizeIs(1));
  EXPECT_THAT(manager.get(ArtifactType::pgo, "profile"), is_hit("2"));

  EXPECT_FALSE(manager.get(ArtifactType::pgo, "broken"));
  EXPECT_FALSE(manager.get(ArtifactType::pgo, "broken"));
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("the store is broken")));
  EXPECT_EQ(manager.stats(ArtifactType::pgo).total().errors, 2);
}

TEST_F(Manager, ADamagedEntryIsAMissAndIsReplaced) {
  ArtifactManager manager(config);
  manager.put(kernel, "key", bytes("code"));
  overwrite(entry_files().at(0), "torn");
  EXPECT_EQ(manager.get_or_compile(kernel, "key", [] { return bytes("fresh"); }).view(), "fresh");
  EXPECT_THAT(ArtifactManager(config).get(kernel, "key"), is_hit("fresh"));
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("damaged")));
}

TEST_F(Manager, ARefusedHitIsPassedOverInEveryTierAndReplaced) {
  ArtifactManager manager(config);
  manager.record(kernel, "key", bytes("bundled"));
  manager.save(scratch / "blob");
  manager.mount(scratch / "blob");
  manager.put(kernel, "key", bytes("on disk"));
  manager.record(kernel, "key", bytes("recorded"));

  std::vector<std::string> offered;
  const auto refuse = [&](const Bytes& hit) { return offered.emplace_back(hit.view()).empty(); };
  manager.get_or_compile(kernel, "key", [] { return bytes("fresh"); }, refuse);
  EXPECT_THAT(offered, ElementsAre("recorded", "on disk", "bundled"));
  EXPECT_THAT(manager.get(kernel, "key"), is_hit("fresh"));
}

TEST_F(Manager, RecordedContentOutlivesARefusal) {
  ArtifactManager manager(config);
  manager.record(kernel, "key", bytes("recorded"));
  EXPECT_FALSE(manager.get_entry(kernel, "key", [](const Entry&) { return false; }));
  EXPECT_THAT(manager.get(kernel, "key"), is_hit("recorded"));
}

TEST_F(Manager, WorksWhileTheProgramExits) {
  const ScopedVariable folder("PREHEAT_DIR", dir);
  static const auto compile_and_serialize = [] {
    auto& manager = ArtifactManager::global();
    manager.remove(kernel, "key");
    manager.get_or_compile(kernel, "key", [] { return std::string(100'000, 'x'); });
    return manager.serialize().info.count() == 1;
  };
  EXPECT_TRUE(Child([]() -> bool {
                compile_and_serialize();
                std::atexit([] { _exit(compile_and_serialize() ? 0 : 1); });
                std::exit(1);
              }).passed());
}

TEST_F(Manager, ASaveTakesAHitFromTheTierThatServedIt) {
  ArtifactManager manager(config);
  manager.record(kernel, "key", bytes("good"));
  const Bytes blob = manager.serialize().blob;
  write_file(scratch / "blob", blob.view());
  manager.mount(scratch / "blob");
  manager.put(kernel, "key", bytes("poor"));
  manager.get_or_compile(kernel, "key", never_compiled,
                         [](const Bytes& hit) { return hit.view() == "good"; });
  EXPECT_EQ(manager.serialize().blob, blob);
}

TEST_F(Manager, EachModeReadsAndWritesAsItSays) {
  ArtifactManager(config).put(kernel, "old", bytes("stored"));
  const auto compile_in = [&](Mode mode, const char* key) {
    ArtifactManager manager({.dir = dir, .mode = mode});
    return std::string(manager.get_or_compile(kernel, key, [] { return bytes("fresh"); }).view());
  };
  const auto files = files_named(dir, "");
  const auto used = fs::last_write_time(entry_files().at(0));
  EXPECT_EQ(compile_in(Mode::off, "old"), "fresh");
  EXPECT_EQ(compile_in(Mode::read_only, "old"), "stored");
  EXPECT_EQ(compile_in(Mode::read_only, "young"), "fresh");
  EXPECT_EQ(files_named(dir, ""), files);
  EXPECT_EQ(fs::last_write_time(entry_files().at(0)), used);
  EXPECT_EQ(compile_in(Mode::refresh, "old"), "fresh");
  EXPECT_THAT(ArtifactManager(config).get(kernel, "old"), is_hit("fresh"));
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(Manager, CountsAreSummedOverProcessesAndNotDoubledByAFork) {
  ArtifactManager manager(config);
  manager.put_entry(kernel, {.key = "key", .compile_time = std::chrono::seconds(5)});
  manager.get(kernel, "key");
  manager.get_or_compile(kernel, "other", [] { return Bytes(); });
  EXPECT_TRUE(Child([&] {
                return manager.get(kernel, "key") && manager.stats(kernel).total().hits == 2;
              }).passed());
  EXPECT_EQ(manager.stats(kernel).total(), (Counts{2, 1, 0, std::chrono::seconds(10)}));
  EXPECT_EQ(manager.stats(kernel).usage.entries, 2);
}

struct Tuning {
  int block = 0;
  double milliseconds = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tuning, block, milliseconds)

TEST_F(Manager, AutotuneContentIsTypedAndMustBeJson) {
  ArtifactManager manager(config);
  record_autotune(manager, "best", Tuning{128, 0.5});
  EXPECT_EQ(get_autotune<Tuning>(manager, "best")->block, 128);
  EXPECT_EQ(get_autotune(manager, "best")->at("milliseconds").get<double>(), 0.5);

  put_autotune(manager, "other shape", std::vector{1, 2});
  EXPECT_FALSE(get_autotune<Tuning>(manager, "other shape"));
  EXPECT_EQ(get_or_tune(manager, "other shape", [] { return Tuning{64, 1}; }).block, 64);
  EXPECT_EQ(get_or_tune(manager, "other shape", [] { return Tuning{32, 1}; }).block, 64);

  const auto refused = fails_with(ErrorCode::invalid_argument, "JSON");
  EXPECT_THAT([&] { record_autotune(manager, "k", Tuning{1, std::nan("")}); }, refused);
  for (const Bytes& text : {bytes(""), bytes("{block: 1}"), bytes({"{}\0x", 4})}) {
    EXPECT_THAT([&] { manager.record(ArtifactType::autotune, "k", text); }, refused);
    EXPECT_THAT([&] { manager.put(ArtifactType::autotune, "k", text); }, refused);
  }
  EXPECT_FALSE(manager.get(ArtifactType::autotune, "k"));
}

}  // namespace
}  // namespace preheat::testing
