#include <sys/resource.h>

#include <list>

#include <preheat/store/disk_cache.hpp>
#include <preheat/store/upkeep.hpp>

#include "store/fixture.hpp"
#include "support/child.hpp"
#include "support/store_contract.hpp"

namespace preheat::testing {
namespace {

struct DiskSubject {
  static constexpr bool writable = true;
  Scratch scratch;
  DiskCache cache{{.dir = scratch / "cache"}};

  Store& holding(ArtifactType type, const std::vector<Entry>& entries) {
    for (const Entry& entry : entries) cache.put(type, entry);
    return cache;
  }
};
INSTANTIATE_TYPED_TEST_SUITE_P(DiskCache, StoreContract, DiskSubject);

class DiskCacheTest : public WithCacheFolder {
 protected:
  DiskCache with_room_for(std::uint64_t entries) {
    return DiskCache({.dir = dir, .max_size = {entries * small_charge}, .clock = [this] {
                        return now += std::chrono::nanoseconds(1);
                      }});
  }
  static void fill(DiskCache& cache, const std::vector<std::string>& keys) {
    for (const std::string& key : keys) ASSERT_TRUE(cache.put(kernel, {key, key}));
  }
  static std::vector<std::string> keys_of(DiskCache& cache) { return texts_of(cache.list(kernel)); }

  Time now = std::chrono::sys_days(std::chrono::year(2020) / 1 / 1);
};

TEST_F(DiskCacheTest, ReadingAnEntryProtectsItAcrossRestarts) {
  auto first = with_room_for(2);
  fill(first, {"old", "young"});
  first.get(kernel, "old");
  first.peek(kernel, "young");
  auto second = with_room_for(2);
  fill(second, {"third"});
  EXPECT_THAT(keys_of(second), UnorderedElementsAre("old", "third"));
}

TEST_F(DiskCacheTest, ReplacingAnEntryIsChargedOnce) {
  auto cache = with_room_for(2);
  fill(cache, {"other", "same", "same", "same"});
  EXPECT_THAT(keys_of(cache), UnorderedElementsAre("other", "same"));
}

TEST_F(DiskCacheTest, AnEntryLargerThanTheLimitEvictsNothing) {
  auto cache = with_room_for(2);
  fill(cache, {"a", "b"});
  EXPECT_FALSE(cache.put(kernel, {"huge", random_bytes(3 * small_charge)}));
  EXPECT_FALSE(cache.make_room(kernel, 3 * small_charge));
  EXPECT_THAT(keys_of(cache), UnorderedElementsAre("a", "b"));
}

TEST_F(DiskCacheTest, ALoweredLimitTakesEffectOnTheNextPut) {
  auto roomy = with_room_for(4);
  fill(roomy, {"a", "b", "c", "d"});
  auto tight = with_room_for(2);
  fill(tight, {"e"});
  EXPECT_THAT(keys_of(tight), UnorderedElementsAre("d", "e"));
}

TEST_F(DiskCacheTest, MakeRoomEvictsJustUntilThereIsRoom) {
  auto cache = with_room_for(3);
  fill(cache, {"a", "b", "c"});
  EXPECT_FALSE(cache.has_room(kernel, 100));
  EXPECT_TRUE(cache.make_room(kernel, 100));
  EXPECT_TRUE(cache.has_room(kernel, 100));
  EXPECT_THAT(keys_of(cache), UnorderedElementsAre("b", "c"));
}

TEST_F(DiskCacheTest, TypesNeverEvictEachOther) {
  auto cache = with_room_for(1);
  cache.put(ArtifactType::pgo, {"profile"});
  fill(cache, {"a", "b"});
  EXPECT_TRUE(cache.contains(ArtifactType::pgo, "profile"));
}

TEST_F(DiskCacheTest, TinyEntriesCannotOverrunTheBoundOnDisk) {
  auto cache = with_room_for(50);
  for (int i = 0; i < 500; ++i) cache.put(kernel, {std::to_string(i)});
  EXPECT_THAT(entry_files(), SizeIs(50));
}

TEST_F(DiskCacheTest, ForeignFilesAreNeverDeleted) {
  const std::vector<fs::path> foreign = {
      dir / "notes.txt", dir / "inductor/ledger", dir / "inductor/entries/notes.ph-entry",
      dir / "inductor/entries" / std::string(32, 'a'), dir / "photos/entries/a.jpg"};
  for (const fs::path& path : foreign) {
    fs::create_directories(path.parent_path());
    overwrite(path, "mine");
  }
  auto cache = with_room_for(1);
  fill(cache, {"a", "b"});
  EXPECT_THAT(cache.types(), ElementsAre(kernel));
  verify(cache, kernel);
  EXPECT_EQ(clear(cache, kernel).entries, 1);
  for (const fs::path& path : foreign) EXPECT_EQ(read_file(path).view(), "mine");
}

TEST_F(DiskCacheTest, TheBoundSurvivesALedgerThatIsDamagedOrLost) {
  auto cache = with_room_for(2);
  fill(cache, {"a", "b"});
  overwrite(dir / "inductor/preheat.ledger", random_bytes(200));
  fill(cache, {"c"});
  fs::remove(dir / "inductor/preheat.ledger");
  fill(cache, {"d"});
  EXPECT_THAT(keys_of(cache), UnorderedElementsAre("c", "d"));
}

TEST_F(DiskCacheTest, EntriesDeletedByHandMakeRoom) {
  auto cache = with_room_for(2);
  fill(cache, {"x", "a", "b"});
  for (const fs::path& file : entry_files()) fs::remove(file);
  fill(cache, {"c", "d"});
  EXPECT_THAT(keys_of(cache), UnorderedElementsAre("c", "d"));
}

TEST_F(DiskCacheTest, EntriesCopiedInByHandAreCharged) {
  DiskCache other({.dir = scratch / "other"});
  fill(other, {"x", "y"});
  auto cache = with_room_for(2);
  fill(cache, {"a"});
  fs::copy(scratch / "other/inductor/entries", dir / "inductor/entries");
  // As if the copy came a tick of the kernel's clock later.
  fs::last_write_time(dir / "inductor/entries", fs::file_time_type::clock::now());
  fill(cache, {"b"});
  EXPECT_THAT(entry_files(), SizeIs(2));
}

TEST_F(DiskCacheTest, AnyChangeToAnEntryIsCaughtAndTheEntryRemoved) {
  auto cache = with_room_for(1);
  cache.put(kernel, {"key", bytes("content"), bytes("notes")});
  const fs::path path = entry_files().at(0);
  const std::string intact(read_file(path).view());
  std::vector<std::string> damaged = {intact + 'x'};
  for (std::size_t i = 0; i < intact.size(); ++i) {
    damaged.push_back(intact.substr(0, i));
    damaged.emplace_back(intact)[i] ^= 0x40;
  }
  for (const std::string& content : damaged) {
    overwrite(path, content);
    EXPECT_THAT([&] { cache.get(kernel, "key"); }, fails_with(ErrorCode::damaged));
    EXPECT_FALSE(fs::exists(path));
  }
}

TEST_F(DiskCacheTest, AFolderInAnEntrysPlaceIsAnErrorThatNamesIt) {
  auto cache = with_room_for(1);
  fill(cache, {"key"});
  const fs::path path = entry_files().at(0);
  fs::remove(path);
  fs::create_directory(path);
  EXPECT_THAT([&] { cache.get(kernel, "key"); },
              ::testing::ThrowsMessage<Error>(HasSubstr(path.string())));
}

TEST_F(DiskCacheTest, AnEntryUnderAnotherKeysNameIsNoHit) {
  auto cache = with_room_for(2);
  fill(cache, {"a", "b"});
  const auto files = entry_files();
  fs::copy_file(files[0], files[1], fs::copy_options::overwrite_existing);
  EXPECT_THAT(verify(cache, kernel, {.remove_damaged = false}).damaged, SizeIs(1));
  const auto read_both = [&] { return cache.get(kernel, "a") && cache.get(kernel, "b"); };
  EXPECT_THAT(read_both, fails_with(ErrorCode::damaged, "another key"));
}

TEST_F(DiskCacheTest, ALargeHitIsAlignedVerifiedAndOutlivesItsEntry) {
  auto cache = with_room_for(10'000);
  const Bytes content = random_bytes(9 << 20);
  cache.put(kernel, {"large", content});
  const Bytes hit = cache.get(kernel, "large")->content;
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(hit.data()) % Bytes::alignment, 0);

  cache.put(kernel, {"large", content});
  std::fstream(entry_files().at(0)).seekp(5 << 20) << "damage";
  EXPECT_THAT([&] { cache.get(kernel, "large"); }, fails_with(ErrorCode::damaged));
  EXPECT_EQ(hit, content);
}

TEST_F(DiskCacheTest, TrimRemovesByAgeAndBySize) {
  auto cache = with_room_for(9);
  fill(cache, {"stale", "used"});
  now += std::chrono::days(10);
  fill(cache, {"a", "b"});
  cache.get(kernel, "used");
  EXPECT_EQ(trim(cache, kernel, {.age = std::chrono::days(7)}).entries, 1);
  EXPECT_EQ(trim(cache, kernel, {.size = 2 * small_charge}).size, small_charge);
  EXPECT_THAT(keys_of(cache), UnorderedElementsAre("b", "used"));
}

TEST_F(DiskCacheTest, EntriesWithTimesInTheFutureGoFirstUntilTheyAreUsed) {
  auto cache = with_room_for(4);
  now += std::chrono::days(1);
  fill(cache, {"used", "future"});
  now -= std::chrono::days(1) - std::chrono::seconds(30);
  fill(cache, {"of a host that is a little ahead"});
  now -= std::chrono::seconds(30);
  fill(cache, {"old"});
  cache.get(kernel, "used");
  fill(cache, {"a"});
  EXPECT_FALSE(cache.contains(kernel, "future"));
  fill(cache, {"b"});
  EXPECT_THAT(keys_of(cache),
              UnorderedElementsAre("of a host that is a little ahead", "used", "a", "b"));
}

TEST_F(DiskCacheTest, ATimeInTheFutureDoesNotShieldAnEntryFromTrim) {
  auto cache = with_room_for(4);
  now = std::chrono::system_clock::now() + std::chrono::years(50);
  fill(cache, {"future"});
  now -= std::chrono::years(50);
  EXPECT_EQ(trim(cache, kernel, {.age = std::chrono::days(7)}).entries, 0);
  now += std::chrono::days(8);
  fill(cache, {"young"});
  trim(cache, kernel, {.age = std::chrono::days(7)});
  EXPECT_THAT(keys_of(cache), ElementsAre("young"));
}

TEST_F(DiskCacheTest, ManyEntriesArePutWithFewOpenFiles) {
  std::vector<Entry> entries;
  entries.reserve(300);
  for (int i = 0; i < 300; ++i) entries.push_back({std::to_string(i)});
  const rlimit few{64, 64};
  EXPECT_TRUE(Child([&] {
                return setrlimit(RLIMIT_NOFILE, &few) == 0 &&
                       with_room_for(300).put_many(kernel, entries);
              }).passed());
  EXPECT_THAT(entry_files(), SizeIs(300));
}

TEST_F(DiskCacheTest, MetadataPastTheLimitIsRefused) {
  const Bytes unwritten = Bytes::create(limits::metadata_size + 1, [](std::span<char>) {});
  const Entry entry{.key = "key", .metadata = unwritten};
  EXPECT_THAT([&] { with_room_for(1).put(kernel, entry); },
              fails_with(ErrorCode::limit_exceeded, "256.0 MiB"));
}

TEST_F(DiskCacheTest, TheGoldenEntryOpensAndIsStillWritten) {
  const Key key = KeyBuilder("matmul").add("source", "c = a @ b").add_shown("arch", 90).build();
  const Entry entry{key, bytes("machine code"), bytes("notes"), std::chrono::milliseconds(1500)};
  const Bytes golden = read_file(PREHEAT_TESTS_DIR "/store/golden.ph-entry");
  auto cache = with_room_for(1);
  cache.put(kernel, entry);
  EXPECT_EQ(entry_files().at(0).filename(), "8365ba6ebe1f602575c94e63e78cf8da.ph-entry");
  EXPECT_EQ(read_file(entry_files().at(0)), golden);
  EXPECT_EQ(cache.get(kernel, key)->content, entry.content);
}

/// A plain LRU of keys and charges, most recently used first.
struct ModelCache {
  std::list<std::pair<std::string, std::uint64_t>> entries;

  bool remove(const std::string& key) {
    return entries.remove_if([&](const auto& entry) { return entry.first == key; }) > 0;
  }
  bool use(const std::string& key) {
    const auto found =
        std::ranges::find(entries, key, [](const auto& entry) { return entry.first; });
    if (found == entries.end()) return false;
    entries.splice(entries.begin(), entries, found);
    return true;
  }
  bool put(const std::string& key, std::uint64_t charge, std::uint64_t limit) {
    if (charge > limit) return false;
    remove(key);
    entries.emplace_front(key, charge);
    std::uint64_t total = 0;
    entries.remove_if([&](const auto& entry) { return (total += entry.second) > limit; });
    return true;
  }
};

TEST_F(DiskCacheTest, BehavesAsAPlainLru) {
  std::mt19937 random(2027);
  ModelCache model;
  std::uint64_t room = 12;
  for (int step = 0; step < 4000; ++step) {
    if (random() % 200 == 0) room = 3 + random() % 20;
    auto cache = with_room_for(room);
    const std::string key = std::to_string(random() % 24);
    const std::uint64_t blocks = 1 + random() % 4;
    const auto operation = random() % 10;
    if (operation < 5) {
      ASSERT_EQ(cache.put(kernel, {key, std::string(blocks * 4096 - 1000, 'x')}),
                model.put(key, blocks * 4096 + 128, room * small_charge));
    } else if (operation < 9) {
      ASSERT_EQ(cache.get(kernel, key).has_value(), model.use(key)) << "step " << step;
    } else {
      ASSERT_EQ(cache.remove(kernel, key), model.remove(key)) << "step " << step;
    }
    ASSERT_EQ(cache.usage(kernel).entries, model.entries.size()) << "step " << step;
  }
}

}  // namespace
}  // namespace preheat::testing
