#include <thread>

#include <preheat/store/upkeep.hpp>

#include "store/fixture.hpp"
#include "support/child.hpp"

namespace preheat::testing {
namespace {

class Counting : public WithCacheFolder {
 protected:
  void SetUp() override { ArtifactManager(config).put(kernel, "key", {}); }

  static void hit(ArtifactManager& manager, int times) {
    for (int i = 0; i < times; ++i) manager.get(kernel, "key");
  }
  std::uint64_t hits() const { return ArtifactManager(config).stats(kernel).total().hits; }
};

TEST_F(Counting, AProcessThatIdlesOrIsKilledOrSkipsItsExitLosesNoCount) {
  const SharedCount done;
  Child idle([&] {
    ArtifactManager manager(config);
    hit(manager, 300);
    done.add();
    return pause() == 0;
  });
  ASSERT_TRUE(done.reaches(1));
  EXPECT_EQ(hits(), 300);
  idle.kill();
  EXPECT_TRUE(Child([&]() -> bool {
                ArtifactManager manager(config);
                hit(manager, 200);
                _exit(0);
              }).passed());
  EXPECT_EQ(hits(), 500);
  EXPECT_THAT(files_named(dir, ".ph-counts"), SizeIs(1));
}

TEST_F(Counting, ManyThreadsLoseNoCount) {
  ArtifactManager manager(config);
  {
    std::vector<std::jthread> threads(20);
    for (auto& thread : threads) thread = std::jthread([&] { hit(manager, 50); });
  }
  EXPECT_EQ(hits(), 1000);
}

TEST_F(Counting, GoesOnAfterItsFileIsClearedOrEmptied) {
  ArtifactManager manager(config);
  hit(manager, 50);
  overwrite(files_named(dir, ".ph-counts").at(0), "");
  // Within a burst, the file is not looked at again.
  const std::chrono::milliseconds end_of_burst(2);
  std::this_thread::sleep_for(end_of_burst);
  hit(manager, 50);
  EXPECT_EQ(hits(), 100);

  clear(manager.disk_cache(), kernel);
  std::this_thread::sleep_for(end_of_burst);
  manager.get(kernel, "key");
  EXPECT_EQ(ArtifactManager(config).stats(kernel).total(), Counts{.misses = 1});
}

TEST_F(Counting, TheFilesOfHostsThatAreGoneDoNotPileUp) {
  for (int host = 0; host < 20; ++host) {
    ArtifactManager(config).get(kernel, "key");
    const fs::path file = files_named(dir, ".ph-counts").at(0);
    backdate(file, std::chrono::days(2));
    fs::rename(file, file.parent_path() / fmt::format("{}-0.ph-counts", host));
  }
  EXPECT_THAT(files_named(dir, ".ph-counts"), SizeIs(1));
  EXPECT_EQ(hits(), 20);
}

TEST_F(Counting, AddsToTheCountsOfRelease020) {
  fs::copy_file(PREHEAT_TESTS_DIR "/store/golden.counters", dir / "inductor/preheat.counters");
  ArtifactManager(config).get(kernel, "key");
  EXPECT_EQ(ArtifactManager(config).stats(kernel).total(), (Counts{.hits = 3, .misses = 1}));
}

}  // namespace
}  // namespace preheat::testing
