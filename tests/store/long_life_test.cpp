#include <malloc.h>

#include "store/fixture.hpp"

namespace preheat::testing {
namespace {

using LongLife = WithCacheFolder;

TEST_F(LongLife, TheListFollowsWhatIsCachedAndASaveHoldsAllOfThat) {
  config.max_size = 100 * (small_charge + 4096);
  ArtifactManager manager(config);
  manager.record(kernel, "recorded", {});
  manager.put(kernel, "hot", {});
  int keys = 0;
  const auto heap_after = [&](int count) {
    for (; keys < count; ++keys) {
      manager.put(kernel, std::to_string(keys) + std::string(5000, 'k'), {});
      if (keys % 50 == 0) manager.get(kernel, "hot");
    }
    return mallinfo2().uordblks;
  };
  const std::size_t before = heap_after(400);
  // To list them all would take 16 MB more.
  EXPECT_LT(heap_after(2000), before + 2'000'000);

  const CacheInfo saved = manager.serialize().info;
  EXPECT_EQ(saved.keys(kernel), texts_of(manager.list(kernel)));
  EXPECT_THAT(saved.missing.at(kernel), SizeIs(::testing::Lt(400)));
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("too long ago"), HasSubstr("not saved")));
}

TEST_F(LongLife, ASaveThatHasLostArtifactsLeavesTheBundleThatHasThem) {
  config.max_size = small_charge;
  const fs::path bundle = scratch / "bundle";
  ArtifactManager manager(config);
  manager.put(kernel, "first", {});
  manager.save(bundle);
  const Bytes good = read_file(bundle);

  EXPECT_THAT([&] { ArtifactManager(config).save(bundle); },
              fails_with(ErrorCode::not_found, "empty"));
  manager.put(kernel, "second", {});
  EXPECT_THAT([&] { manager.save(bundle); }, fails_with(ErrorCode::not_found, "incomplete"));
  EXPECT_EQ(read_file(bundle), good);
  EXPECT_THAT(manager.save(bundle, {.force = true}).keys(kernel), ElementsAre("second"));
  EXPECT_THAT(manager.save(bundle).keys(kernel), ElementsAre("second"));
}

}  // namespace
}  // namespace preheat::testing
