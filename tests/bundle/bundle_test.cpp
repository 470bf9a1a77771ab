#include <fstream>
#include <map>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <preheat/bundle/merge.hpp>
#include <preheat/bundle/mounted.hpp>
#include <preheat/detail/bundle/format.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/store/disk_cache.hpp>

#include "bundle/fixture.hpp"
#include "support/captured_log.hpp"
#include "support/store_contract.hpp"

namespace preheat::testing {
namespace {

struct MountedSubject {
  static constexpr bool writable = false;
  Scratch scratch;
  std::optional<MountedBundle> mounted;

  Store& holding(ArtifactType type, const std::vector<Entry>& entries) {
    std::vector<BundleItem> items;
    items.reserve(entries.size());
    for (const Entry& entry : entries) items.push_back(item_of(type, entry));
    save_bundle(scratch / "bundle", items);
    return mounted.emplace(Bundle(scratch / "bundle", {}));
  }
};
INSTANTIATE_TYPED_TEST_SUITE_P(MountedBundle, StoreContract, MountedSubject);

using Bundles = WithBundle;
using Artifacts = std::vector<std::tuple<bool, std::string, std::string>>;

RC_GTEST_FIXTURE_PROP(Bundles, AnyListRoundTripsAndItsOrderIsLost, (const Artifacts& artifacts)) {
  std::map<std::pair<ArtifactType, std::string>, std::string> last;
  ArtifactManager source({.dir = scratch / "source"});
  for (const auto& [is_aot, key, content] : artifacts) {
    const ArtifactType type = is_aot ? ArtifactType::aot : ArtifactType("mine");
    source.record(type, key, content);
    last[{type, key}] = content;
  }
  const auto [blob, info] = source.serialize();
  source.save(path);
  RC_ASSERT(read_file(path).view() == blob.view());

  ArtifactManager target(config);
  RC_ASSERT(target.deserialize(blob).to_string() == info.to_string());
  RC_ASSERT(info.count() == last.size());
  std::vector<BundleItem> backwards;
  for (const auto& [name, content] : last) {
    RC_ASSERT(target.get(name.first, name.second).value().view() == content);
    backwards.insert(backwards.begin(), item_of(name.first, {name.second, content}));
  }
  RC_ASSERT(serialize_bundle(backwards).blob.view() == blob.view());
}

TEST_F(Bundles, AnEmptyListGivesAValidBlob) {
  ArtifactManager manager(config);
  EXPECT_TRUE(manager.deserialize(manager.serialize().blob).empty());
}

TEST_F(Bundles, ContentsAroundTheBlockSizeRoundTripAtEveryLevel) {
  constexpr std::size_t block = 4 << 20;
  const std::vector<BundleItem> items = {
      profile("under", random_bytes(block - 1, 1)),
      profile("exact", std::string(block, 'x')),
      profile("over", random_bytes(block + 1, 2)),
      profile("z after", "tail"),
      profile("empty", ""),
      profile("joined in a file", std::string(17 * block, 'y') + "end")};
  for (const int level : {0, 1}) {
    save_bundle(path, items, {.level = level});
    ArtifactManager loaded({.dir = scratch / std::to_string(level)});
    loaded.load(path);
    ArtifactManager mounted({.dir = config.dir, .bundles = {{path}}});
    for (const BundleItem& item : items) {
      EXPECT_EQ(loaded.get(item.type, item.key), item.read()->content);
      EXPECT_EQ(mounted.get(item.type, item.key), item.read()->content);
    }
  }
}

TEST_F(Bundles, EqualContentsAreStoredOnceAndSimilarOnesShrink) {
  const std::string common = random_bytes(100'000);
  const auto size_of = [](const std::vector<BundleItem>& items, int level) {
    return serialize_bundle(items, {.level = level}).blob.size();
  };
  EXPECT_LT(size_of({profile("a", common), profile("b", common)}, 0), 101'000);
  EXPECT_GT(size_of({profile("a", common + "1"), profile("b", common + "2")}, 0), 200'000);
  EXPECT_LT(size_of({profile("a", common + "1"), profile("b", common + "2")}, 3), 101'000);
}

TEST_F(Bundles, EveryCutAndEveryChangedByteIsRefusedByName) {
  const std::string blob(
      serialize_bundle({profile("a", std::string(500, 'a')), profile("b", "b")}).blob.view());
  for (std::size_t i = 0; i < blob.size(); ++i) {
    SCOPED_TRACE(i);
    if (i > 0) expect_refused(blob.substr(0, i), ErrorCode::truncated, "cut short");
    std::string changed = blob;
    changed[i] ^= 0x10;
    expect_refused(changed, ErrorCode::damaged, "damaged");
  }
  expect_refused(blob.substr(0, 100), ErrorCode::truncated,
                 fmt::format("100 of {} bytes", blob.size()));
  expect_refused(blob + "\n", ErrorCode::damaged, "stray bytes");
}

TEST_F(Bundles, DamageInTheLastBlockIsFoundBeforeTheFirstEntryIsWritten) {
  std::string blob(
      serialize_bundle({profile("a", "first"), profile("b", random_bytes(9 << 20))}).blob.view());
  blob[9 << 20] ^= 1;
  expect_refused(blob, ErrorCode::damaged, "block 4 of 4");
}

TEST_F(Bundles, OtherFilesAndLaterVersionsAreToldApart) {
  expect_refused("", ErrorCode::wrong_format, "empty");
  expect_refused("<html>404</html>", ErrorCode::wrong_format, "not a preheat bundle");
  expect_refused(random_bytes(1000), ErrorCode::wrong_format, "not a preheat bundle");
  expect_refused(detail::seal("preheatB", encode(std::uint32_t{2}) + std::string(48, '\0')),
                 ErrorCode::unsupported_version, "version 2");
}

/// A bundle with right checksums around one raw block and any index.
std::string forge(const std::string& index, std::uint64_t claimed_index_size) {
  const std::string block = "0123456789";
  const std::uint64_t index_offset = detail::BundleHeader::size + block.size();
  const detail::BundleHeader header{index_offset + index.size(), index_offset, index.size(),
                                    claimed_index_size, checksum_of(index)};
  return header.write() + block + index;
}

TEST_F(Bundles, ALieBehindRightChecksumsIsRefused) {
  const auto index_with = [](std::string_view type, std::uint64_t offset, std::uint64_t size,
                             std::uint32_t block_size = 10) {
    return encode(std::uint64_t{1}, std::uint32_t{0}, type, Key("k").record(), Bytes(), 0L, offset,
                  size, std::vector{detail::BlockInfo{block_size, 10, checksum_of("0123456789")}});
  };
  const std::string honest = index_with("pgo", 2, 3);
  const Bundle bundle = Bundle::in_memory(forge(honest, honest.size()), {});
  EXPECT_EQ(bundle.read(bundle.artifacts().at(0)).content.view(), "234");

  expect_refused(forge(honest, std::uint64_t{1} << 40), ErrorCode::damaged, "header");
  for (const std::string& index :
       {index_with("../up", 0, 1), index_with("pgo", 0, std::uint64_t{1} << 35),
        index_with("pgo", ~std::uint64_t{0}, 2), index_with("pgo", 0, 1, 1U << 31),
        index_with("pgo", 0, 1, 1000), encode(std::uint64_t{9'000'000})}) {
    expect_refused(forge(index, index.size()), ErrorCode::damaged, "damaged");
  }
  expect_refused(forge(encode(std::uint64_t{10'000'001}), 8), ErrorCode::limit_exceeded,
                 "10,000,000");
}

TEST_F(Bundles, AFailedSaveLeavesTheEarlierFile) {
  write_file(path, "earlier");
  const BundleItem failing{ArtifactType::pgo, "b", 1,
                           []() -> Entry { throw std::logic_error("cannot read"); }};
  EXPECT_THROW(save_bundle(path, {profile("a", "1"), failing}), std::logic_error);
  EXPECT_EQ(read_file(path).view(), "earlier");
  EXPECT_THAT(detail::list_folder(scratch.path()), ElementsAre("model.preheat"));
}

TEST_F(Bundles, OverwritingAMountedBundleGivesMisses) {
  save_bundle(path, {profile("key", "content")});
  ArtifactManager manager(config);
  manager.mount(path);
  std::ofstream(path) << "short";
  const CapturedLog warnings;
  EXPECT_FALSE(manager.get(ArtifactType::pgo, "key"));
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("damaged")));
}

TEST_F(Bundles, TheLastOneMountedWinsAndAMissingOneIsAWarning) {
  save_bundle(scratch / "first", {profile("both", "first"), profile("one", "first")});
  save_bundle(scratch / "last", {profile("both", "last")});
  const ScopedVariable bundles(
      "PREHEAT_BUNDLES", fmt::format("{0}/first:{0}/absent:{0}/last", scratch.path().string()));
  const CapturedLog warnings;
  ArtifactManager manager(config);
  EXPECT_THAT(manager.get(ArtifactType::pgo, "both"), is_hit("last"));
  EXPECT_THAT(manager.get(ArtifactType::pgo, "one"), is_hit("first"));
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("absent")));
  EXPECT_EQ(manager.stats(ArtifactType::pgo).tiers.at(Tier::bundles).hits, 2);
  EXPECT_EQ(manager.stats(ArtifactType::pgo).total().misses, 0);
}

TEST_F(Bundles, MergingKeepsTheLastAndReportsOnlyRealConflicts) {
  const auto bundle_of = [](const std::vector<BundleItem>& items) {
    return Bundle::in_memory(serialize_bundle(items).blob, {});
  };
  const std::vector bundles = {
      bundle_of({profile("agreed", "same"), profile("disputed", "one"), profile("first", "1")}),
      bundle_of({profile("agreed", "same"), profile("disputed", "two")})};
  const Merged merged = merge_bundles(bundles, path);
  ASSERT_EQ(merged.conflicts.size(), 1);
  EXPECT_EQ(merged.conflicts[0].key, "disputed");
  EXPECT_EQ(read_file(path), serialize_bundle({profile("agreed", "same"), profile("first", "1"),
                                               profile("disputed", "two")})
                                 .blob);
}

std::atomic<int> reads;

TEST_F(Bundles, MergingReadsNoBlockAgainForEachCopyOfAContent) {
  constexpr int distinct = 160;
  std::vector<BundleItem> items;
  items.reserve(3 * distinct);
  std::mt19937 random(2027);
  for (int i = 0; i < distinct; ++i) {
    items.push_back(profile(fmt::format("a{:03}", i), random_bytes(600 << 10, i)));
  }
  for (int i = 0; i < 2 * distinct; ++i) {
    const Entry copy{fmt::format("b{:03}", i), items[random() % distinct].read()->content};
    items.push_back(item_of(ArtifactType::pgo, copy));
  }
  save_bundle(path, items, {.level = 0});
  const std::vector bundles = {Bundle(path, {})};
  const std::uint64_t blocks = bundles[0].size() / detail::block_size + 4;

  reads = 0;
  detail::set_fault_injector([](std::string_view call) {
    if (call == "read") ++reads;
    return 0;
  });
  merge_bundles(bundles, scratch / "merged", {.level = 0});
  detail::set_fault_injector(nullptr);
  EXPECT_LT(reads, (2 + detail::core_count()) * blocks);
  EXPECT_TRUE(read_file(scratch / "merged") == read_file(path));
}

TEST_F(Bundles, AHugeArtifactLoadsWholeIntoAnyStoreOrHidesItsPredecessor) {
  const Entry huge{"huge", random_bytes((65 << 20) + 1), std::string("notes"),
                   std::chrono::hours(1)};
  save_bundle(path, {item_of(ArtifactType::pgo, huge), profile("small", "1")}, {.level = 0});
  const auto loads_whole = [&](ArtifactManager& manager) {
    const bool all_stay = manager.load(path).count() == 2;
    const auto hit = manager.get_entry(ArtifactType::pgo, "huge");
    return all_stay && hit && hit->content == huge.content && hit->metadata == huge.metadata &&
           hit->compile_time == huge.compile_time;
  };
  ArtifactManager on_disk(config);
  EXPECT_TRUE(loads_whole(on_disk));

  ArtifactManager own({.dir = scratch / "unused"});
  own.set_store(ArtifactType::pgo, std::make_shared<DiskCache>(DiskCacheOptions{scratch / "own"}));
  EXPECT_TRUE(loads_whole(own));
  EXPECT_FALSE(own.disk_cache().contains(ArtifactType::pgo, "huge"));

  ArtifactManager tight({.dir = scratch / "tight", .max_size = 1 << 20});
  tight.put(ArtifactType::pgo, "huge", std::string("stale"));
  EXPECT_THAT(tight.load(path).keys(ArtifactType::pgo), ElementsAre("small"));
  EXPECT_FALSE(tight.contains(ArtifactType::pgo, "huge"));
}

TEST_F(Bundles, TheProgressOfALoadOrASigningRunsOnceToItsEnd) {
  save_bundle(path, {profile("a", random_bytes(9 << 20)), profile("b", "small")});
  std::vector<double> shares;
  const Progress note = [&](std::uint64_t done, std::uint64_t total) {
    shares.push_back(static_cast<double>(done) / static_cast<double>(total));
  };
  const auto ran_once = [&] {
    const std::vector<double> seen = std::exchange(shares, {});
    return seen.size() > 2 && std::ranges::is_sorted(seen) && seen.back() == 1;
  };
  ArtifactManager(config).load(path, {note});
  EXPECT_TRUE(ran_once());
  sign_bundle(path, PrivateKey::generate(), note);
  EXPECT_TRUE(ran_once());
}

TEST_F(Bundles, TheUncompressedGoldenBundleOpensWhole) {
  ArtifactManager manager(config);
  manager.load(PREHEAT_TESTS_DIR "/bundle/golden-raw.preheat");
  EXPECT_THAT(manager.get(ArtifactType::pgo, "a"), is_hit("one"));
  EXPECT_THAT(manager.get(ArtifactType::aot, "b"), is_hit("two"));
}

TEST_F(Bundles, AUrlIsRefusedInAProgramWithoutTheRemoteComponent) {
  ArtifactManager manager(config);
  EXPECT_THAT([&] { manager.save("http://127.0.0.1/b?token=x"); },
              fails_with(ErrorCode::invalid_argument, "http://127.0.0.1/b is a URL"));
}

TEST_F(Bundles, TheGoldenBundleOpensWhole) {
  config.trust = {{PREHEAT_TESTS_DIR "/bundle/golden.pub"}};
  ArtifactManager manager(config);
  EXPECT_EQ(manager.load(PREHEAT_TESTS_DIR "/bundle/golden.preheat").count(), 3);
  const Key key = KeyBuilder("matmul").add("source", "c = a @ b").add_shown("arch", 90).build();
  const Entry entry = manager.get_entry(ArtifactType::inductor, key.text()).value();
  EXPECT_EQ(entry.key.fields(), key.fields());
  EXPECT_EQ(entry.content.view(), "machine code");
  EXPECT_EQ(entry.metadata.view(), "notes");
  EXPECT_EQ(entry.compile_time, std::chrono::milliseconds(1500));
  EXPECT_THAT(manager.get(ArtifactType("mine"), "long"), is_hit(std::string(5 << 20, 'x')));
  EXPECT_THAT(manager.get(ArtifactType::pgo, "empty"), is_hit(""));
}

}  // namespace
}  // namespace preheat::testing
