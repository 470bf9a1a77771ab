#include <random>

#include <preheat/store/upkeep.hpp>

#include "store/fixture.hpp"

namespace preheat::testing {
namespace {

class Explaining : public WithCacheFolder {
 protected:
  static Key key(const std::string& subject, int arch, std::string_view source = "a") {
    return KeyBuilder(subject).add_shown("arch", arch).add("source", source).build();
  }

  static int file_operations_of(const std::function<void()>& work) {
    static std::atomic<int> operations;
    operations = 0;
    const ScopedFaults counting([](std::string_view /*call*/) { return ++operations * 0; });
    work();
    return operations;
  }
};

TEST_F(Explaining, FindsTheNearestEntry) {
  ArtifactManager manager(config);
  const auto explanation = [&] { return manager.explain(kernel, key("matmul", 90)).to_string(); };
  EXPECT_EQ(explanation(), "nothing is cached for matmul");
  manager.put(kernel, key("matmul", 70, "b"), {});
  EXPECT_EQ(explanation(), "matmul was cached with arch=70, not 90; another source");
  manager.record(kernel, key("matmul", 80), {});
  manager.put(kernel, key("softmax", 90), {});
  EXPECT_EQ(explanation(), "matmul was cached with arch=80, not 90");
}

TEST_F(Explaining, FollowsItsSettingAndNotTheLoggersLevel) {
  ArtifactManager(config).put(kernel, key("matmul", 80), {});
  const auto lines_at = [&](detail::LogLevel level) {
    const CapturedLog log(level);
    ArtifactManager manager(config);
    manager.get(kernel, key("matmul", 80));
    manager.get(kernel, key("matmul", 90));
    return log.lines();
  };
  const auto explained = ElementsAre("miss in inductor: matmul was cached with arch=80, not 90");
  EXPECT_THAT(lines_at(detail::LogLevel::info), IsEmpty());
  {
    const ScopedVariable asked("PREHEAT_LOG", "info");
    EXPECT_THAT(lines_at(detail::LogLevel::info), explained);
  }
  config.explain_misses = true;
  EXPECT_THAT(lines_at(detail::LogLevel::warn), explained);
}

TEST_F(Explaining, CostsTheSameWhateverElseIsCached) {
  config.max_size = 300 * small_charge;
  ArtifactManager manager(config);
  const auto cost = [&] {
    ArtifactManager fresh({.dir = dir, .mode = Mode::read_only});
    return file_operations_of(
        [&] { EXPECT_TRUE(fresh.explain(kernel, key("matmul", 90)).nearest); });
  };
  manager.put(kernel, key("matmul", 80), {});
  const int alone = cost();
  for (int i = 0; i < 1200; ++i) {
    manager.put(kernel, key("other", i), {});
    if (i % 100 == 0) manager.get(kernel, key("matmul", 80));
  }
  EXPECT_LE(cost(), alone + 1);
  EXPECT_LT(fs::file_size(dir / "inductor/preheat.subjects"), 40'000);

  // As in a cache of release 0.2.0, which the first explanation indexes.
  fs::remove(dir / "inductor/preheat.subjects");
  EXPECT_GT(cost(), 300);
  manager.explain(kernel, key("other", -1));
  EXPECT_LE(cost(), alone + 1);
}

TEST_F(Explaining, ASubjectsEntriesAreThoseOfTheWholeListWhateverHappens) {
  config.max_size = 12 * small_charge;
  ArtifactManager manager(config);
  std::mt19937 random(2027);
  for (int step = 0; step < 500; ++step) {
    const Key some = key(std::to_string(random() % 4), static_cast<int>(random() % 8));
    const auto operation = random() % 20;
    if (operation < 14) manager.put(kernel, some, {});
    if (operation == 14) manager.remove(kernel, some);
    if (operation == 15) trim(manager.disk_cache(), kernel, {.size = 8 * small_charge});
    if (operation == 16) overwrite(dir / "inductor/preheat.subjects", random_bytes(5000));
    if (operation == 17) fs::remove(dir / "inductor/preheat.ledger");
    if (random() % 2 == 0) continue;

    std::vector<EntryInfo> expected = manager.list(kernel);
    std::erase_if(expected,
                  [&](const EntryInfo& each) { return each.key.subject() != some.subject(); });
    ASSERT_EQ(texts_of(manager.list(kernel, some.subject())), texts_of(expected))
        << "step " << step;
  }
}

}  // namespace
}  // namespace preheat::testing
