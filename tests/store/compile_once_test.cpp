#include <deque>
#include <thread>

#include "store/fixture.hpp"
#include "support/child.hpp"

namespace preheat::testing {
namespace {

using namespace std::chrono_literals;

class CompileOnce : public WithCacheFolder {
 protected:
  // A wait that should not happen then ends in a warning, which fails the test.
  CompileOnce() { config.compile_wait = 20s; }
  ~CompileOnce() override { EXPECT_THAT(warnings.lines(), IsEmpty()); }

  /// Asks for 20 keys, and says whether each had the right content.
  bool compile_all(ArtifactManager& manager) const {
    bool right = true;
    for (int i = 0; i < 20; ++i) {
      const std::string key = std::to_string(i);
      const auto compile = [&] {
        compiles.add();
        std::this_thread::sleep_for(1ms);
        return bytes(key);
      };
      right = manager.get_or_compile(kernel, key, compile).view() == key && right;
    }
    return right;
  }

  /// Compiles `outer`, and within that `inner`, once all `parties` hold their outer keys.
  bool compile_nested(ArtifactManager& manager, const Key& outer, const Key& inner,
                      int parties) const {
    const auto start = std::chrono::steady_clock::now();
    manager.get_or_compile(kernel, outer, [&] {
      started.add();
      started.reaches(parties);
      return manager.get_or_compile(kernel, inner, [&] {
        compiles.add();
        std::this_thread::sleep_for(20ms);
        return bytes("inner");
      });
    });
    return std::chrono::steady_clock::now() - start < *config.compile_wait;
  }

  SharedCount compiles;
  SharedCount started;
};

TEST_F(CompileOnce, AcrossProcesses) {
  std::deque<Child> ranks;
  for (int rank = 0; rank < 8; ++rank) {
    ranks.emplace_back([&] {
      ArtifactManager manager(config);
      return compile_all(manager);
    });
  }
  for (Child& rank : ranks) EXPECT_TRUE(rank.passed());
  EXPECT_EQ(compiles.value(), 20);
}

TEST_F(CompileOnce, AcrossThreadsEvenWithoutFileLocks) {
  const ScopedFaults no_locks([](std::string_view call) { return call == "lock" ? ENOLCK : 0; });
  ArtifactManager manager(config);
  std::deque<std::jthread> threads;
  for (int i = 0; i < 8; ++i) threads.emplace_back([&] { EXPECT_TRUE(compile_all(manager)); });
  threads.clear();
  EXPECT_EQ(compiles.value(), 20);
}

TEST_F(CompileOnce, AThrowStoresNothingAndAWaiterTakesOver) {
  ArtifactManager manager(config);
  const std::jthread failing([&] {
    const auto compile = [&]() -> Bytes {
      started.add();
      std::this_thread::sleep_for(20ms);
      throw std::logic_error("syntax error");
    };
    EXPECT_THROW(manager.get_or_compile(kernel, "key", compile), std::logic_error);
  });
  ASSERT_TRUE(started.reaches(1));
  EXPECT_EQ(manager.get_or_compile(kernel, "key", [] { return bytes("mine"); }).view(), "mine");
}

TEST_F(CompileOnce, AKilledHolderFreesItsKeyThoughItsChildLives) {
  const SharedCount may_end;
  Child holder([&] {
    ArtifactManager(config).get_or_compile(kernel, "key", [&] {
      Child helper([&] { return started.add() > 0 && may_end.reaches(1); });
      helper.passed();
      return Bytes();
    });
    return false;
  });
  ASSERT_TRUE(started.reaches(1));
  const std::jthread killer([&] {
    std::this_thread::sleep_for(20ms);
    EXPECT_TRUE(holder.kill());
  });
  EXPECT_EQ(
      ArtifactManager(config).get_or_compile(kernel, "key", [] { return bytes("mine"); }).view(),
      "mine");
  may_end.add();
}

TEST_F(CompileOnce, DifferentKeysAndTypesNeverWaitForEachOther) {
  ArtifactManager manager(config);
  const auto meet = [&](ArtifactType type, const char* key) {
    manager.get_or_compile(type, key, [&] {
      started.add();
      EXPECT_TRUE(started.reaches(3));
      return Bytes();
    });
  };
  const std::jthread first(meet, kernel, "a");
  const std::jthread second(meet, kernel, "b");
  meet(ArtifactType::aot, "a");
}

TEST_F(CompileOnce, ARecursiveCallAndAForkedChildDoNotWaitForTheirCaller) {
  ArtifactManager manager(config);
  EXPECT_TRUE(compile_nested(manager, "same", "same", 1));
  manager.get_or_compile(kernel, "forks", [&] {
    EXPECT_TRUE(Child([&] { return compile_nested(manager, "forks", "other", 1); }).passed());
    return Bytes();
  });
}

TEST_F(CompileOnce, CompilesThatNeedEachOtherInACircleFinish) {
  ArtifactManager manager(config);
  std::deque<Child> ranks;
  for (int i = 0; i < 3; ++i) {
    ranks.emplace_back(
        [&] { return compile_nested(manager, std::to_string(i), std::to_string((i + 1) % 3), 3); });
  }
  for (Child& rank : ranks) EXPECT_TRUE(rank.passed());
}

TEST_F(CompileOnce, AKernelThatManyGraphsNeedIsCompiledOnce) {
  ArtifactManager manager(config);
  std::deque<Child> ranks;
  for (int i = 0; i < 8; ++i) {
    ranks.emplace_back([&] { return compile_nested(manager, std::to_string(i), "shared", 8); });
  }
  for (Child& rank : ranks) EXPECT_TRUE(rank.passed());
  EXPECT_EQ(compiles.value(), 1);
}

TEST_F(CompileOnce, WaitersTryTheResultSideBySide) {
  std::deque<Child> ranks;
  const SharedCount trying;
  for (int rank = 0; rank < 4; ++rank) {
    ranks.emplace_back([&] {
      const auto compile = [&] {
        started.reaches(4);
        std::this_thread::sleep_for(100ms);
        return Bytes();
      };
      bool met = true;
      const auto meet = [&](const Bytes&) { return met = trying.add() > 0 && trying.reaches(3); };
      ArtifactManager manager(config);
      started.add();
      manager.get_or_compile(kernel, "key", compile, meet);
      return met;
    });
  }
  for (Child& rank : ranks) EXPECT_TRUE(rank.passed());
}

TEST_F(CompileOnce, WaitersForWhatCannotBeStoredCompileSideBySide) {
  config.max_size = 0;
  std::deque<Child> ranks;
  const SharedCount compiling;
  const SharedCount overlaps;
  for (int rank = 0; rank < 6; ++rank) {
    ranks.emplace_back([&] {
      ArtifactManager(config).get_or_compile(kernel, "key", [&] {
        const int before = compiling.add();
        std::this_thread::sleep_for(300ms);
        if (compiling.value() > before) overlaps.add();
        return Bytes();
      });
      return true;
    });
  }
  for (Child& rank : ranks) EXPECT_TRUE(rank.passed());
  EXPECT_GT(overlaps.value(), 0);
}

TEST_F(CompileOnce, AHungHolderIsWaitedForOnlyUntilTheDeadline) {
  const CapturedLog expected;
  const Child hung([&] {
    ArtifactManager(config).get_or_compile(kernel, "key", [&] {
      started.add();
      pause();
      return Bytes();
    });
    return false;
  });
  ASSERT_TRUE(started.reaches(1));
  ArtifactManager manager({.dir = dir, .compile_wait = 30ms});
  EXPECT_EQ(manager.get_or_compile(kernel, "key", [] { return bytes("mine"); }).view(), "mine");
  EXPECT_THAT(expected.lines(), ElementsAre(HasSubstr("still being compiled")));
}

// A sanitizer's allocator can itself be left locked by a fork among busy threads.
#ifndef PREHEAT_SANITIZED
TEST_F(CompileOnce, AChildForkedAmongBusyThreadsGoesOnWorking) {
  ArtifactManager manager(config);
  const auto work = [&](int i) {
    manager.record(ArtifactType::pgo, "profile", {});
    manager.remove(kernel, std::to_string(i % 5));
    return manager.get_or_compile(kernel, std::to_string(i % 5), [] { return bytes("x"); })
               .view() == "x";
  };
  const auto keep_busy = [&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) work(i);
  };
  const std::jthread first(keep_busy);
  const std::jthread second(keep_busy);
  for (int i = 0; i < 100; ++i) {
    ASSERT_TRUE(Child([&] {
                  alarm(10);
                  return work(i);
                }).passed());
  }
}
#endif

}  // namespace
}  // namespace preheat::testing
