#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <latch>
#include <thread>

#include "samples.hpp"
#include "support/captured_log.hpp"
#include "support/matchers.hpp"

namespace preheat::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST_F(Operators, AreFoundByTheirTypeAndConfig) {
  enroll<Attention>(cache, "attention");
  const auto added = gemm("a");
  cache.add({1}, added);
  EXPECT_EQ(cache.get<Gemm>({1}), added);
  EXPECT_TRUE(cache.contains<Gemm>({1}));
  EXPECT_FALSE(cache.contains<Gemm>({2}));
  EXPECT_EQ(cache.get<Gemm>({2}), nullptr);
  EXPECT_EQ(cache.get<Attention>({1}), nullptr);

  cache.add({1}, std::make_shared<Attention>(Attention{"b"}));
  EXPECT_EQ(cache.size(), 2U);
  cache.clear();
  EXPECT_EQ(cache.size(), 0U);
  EXPECT_EQ(cache.get<Gemm>({1})->schedule, "a");
  EXPECT_EQ(cache.get<Attention>({1})->schedule, "b");
}

TEST_F(Operators, AddingReplacesInMemoryAndInTheDatabase) {
  cache.add({1}, gemm("slow"));
  cache.add({1}, gemm("fast"));
  EXPECT_EQ(cache.size(), 1U);
  EXPECT_EQ(cache.get<Gemm>({1})->schedule, "fast");
  EXPECT_EQ(reopened()->get<Gemm>({1})->schedule, "fast");
}

TEST_F(Operators, OfAnUnregisteredTypeStayInMemoryWithOneWarning) {
  const CapturedLog log;
  for (const int rows : {1, 2}) cache.add({rows}, std::make_shared<Attention>());
  EXPECT_NE(cache.get<Attention>({1}), nullptr);
  EXPECT_EQ(cache.save(), 0U);
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("register_type")));

  enroll<Attention>(cache, "attention");
  EXPECT_EQ(cache.save(), 2U);
}

TEST_F(Operators, OneOfManyThreadsBuildsEvenWithNoDatabase) {
  for (const Mode mode : {Mode::on, Mode::off}) {
    ArtifactManager manager({.dir = scratch / "shared", .mode = mode});
    OperatorCache shared(manager);
    enroll<Gemm>(shared, "gemm");
    builds = 0;
    std::vector<std::shared_ptr<Gemm>> results(8);
    std::latch started(8);
    {
      std::vector<std::jthread> threads;
      threads.reserve(results.size());
      for (auto& result : results) {
        threads.emplace_back([&] {
          started.count_down();
          result = shared.get_or_build<Gemm>({1}, [&] {
            started.wait();
            return tune();
          });
        });
      }
    }
    EXPECT_EQ(builds, 1);
    EXPECT_EQ(rebuilds, 0);
    EXPECT_THAT(results, ::testing::Each(shared.get<Gemm>({1})));
  }
}

TEST_F(Operators, ABuilderMayCallBack) {
  const auto outer = cache.get_or_build<Gemm>({1}, [&] {
    EXPECT_FALSE(cache.contains<Gemm>({1}));
    cache.add({2}, gemm("part"));
    cache.get_or_build<Gemm>({3}, tune);
    return cache.get_or_build<Gemm>({1}, tune);
  });
  EXPECT_EQ(cache.get<Gemm>({1}), outer);
  EXPECT_EQ(cache.size(), 3U);
}

TEST_F(Operators, AFactoryAndADestructorMayCallBack) {
  cache.register_type<Attention>("attention", "1", [&](const Size& size, const OperatorFiles&) {
    const auto destroy = [&](const Attention* op) {
      cache.get<Gemm>({0});
      delete op;
    };
    return std::shared_ptr<Attention>(new Attention{cache.get<Gemm>(size)->schedule}, destroy);
  });
  cache.add({1}, gemm("part"));
  cache.add({1}, std::make_shared<Attention>());
  cache.clear();
  EXPECT_EQ(cache.get<Attention>({1})->schedule, "part");
  cache.clear();
  EXPECT_EQ(cache.size(), 0U);
}

TEST_F(Operators, ADestructorMayCallBackAsTheCacheEnds) {
  cache.add({1}, gemm("part"));
  auto ending = reopened();
  enroll<Attention>(*ending, "attention");
  std::vector<std::size_t> sizes_seen;
  std::weak_ptr<Gemm> revived;
  const auto destroy = [&, owner = ending.get()](const Attention* op) {
    sizes_seen.push_back(owner->size());
    revived = owner->get<Gemm>({1});
    delete op;
  };
  for (const int rows : {1, 2}) {
    ending->add({rows}, std::shared_ptr<Attention>(new Attention, destroy));
  }
  ending.reset();
  EXPECT_THAT(sizes_seen, ElementsAre(0U, 1U));
  EXPECT_TRUE(revived.expired());
}

TEST_F(Operators, BuildersAndCompilesThatNeedEachOtherDoNotWaitInACircle) {
  using Step = std::function<void()>;
  constexpr std::chrono::seconds patience(20);
  for (const bool through_a_compile : {false, true}) {
    const Scratch fresh;
    ArtifactManager manager({.dir = fresh.path(), .compile_wait = patience});
    OperatorCache shared(manager);
    enroll<Gemm>(shared, "gemm");
    const auto make = [&](int rows, const Step& inside) {
      if (through_a_compile && rows == 2) {
        manager.get_or_compile(ArtifactType::inductor, "kernel", [&] {
          inside();
          return Bytes();
        });
      } else {
        shared.get_or_build<Gemm>({rows}, [&] {
          inside();
          return tune();
        });
      }
    };
    std::latch both_inside(2);
    const auto make_with = [&](int outer, int inner) {
      make(outer, [&] {
        both_inside.arrive_and_wait();
        make(inner, [] {});
      });
    };
    const auto start = std::chrono::steady_clock::now();
    {
      const std::jthread other([&] { make_with(1, 2); });
      make_with(2, 1);
    }
    EXPECT_TRUE(std::chrono::steady_clock::now() - start < patience) << through_a_compile;
  }
}

TEST_F(Operators, AFailedBuildLeavesNothing) {
  const auto fail = []() -> std::shared_ptr<Gemm> { throw std::logic_error("no schedule"); };
  EXPECT_THROW(cache.get_or_build<Gemm>({1}, fail), std::logic_error);
  EXPECT_THAT([&] { cache.get_or_build<Gemm>({1}, [] { return nullptr; }); },
              fails_with(ErrorCode::invalid_argument, "null"));
  EXPECT_FALSE(cache.contains<Gemm>({1}));
  std::jthread([&] { cache.get_or_build<Gemm>({1}, tune); }).join();
  EXPECT_EQ(builds, 1);
}

TEST_F(Operators, AForkedChildDoesNotWaitForItsParentsBuilder) {
  ArtifactManager manager({.dir = scratch / "unused", .mode = Mode::off});
  OperatorCache inherited(manager);
  enroll<Gemm>(inherited, "gemm");
  std::latch building(1);
  std::latch child_done(1);
  const std::jthread builder([&] {
    inherited.get_or_build<Gemm>({1}, [&] {
      building.count_down();
      child_done.wait();
      return gemm("parent");
    });
  });
  building.wait();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(inherited.get_or_build<Gemm>({1}, tune)->schedule == "tuned" ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  child_done.count_down();
  EXPECT_EQ(status, 0);
}

TEST_F(Operators, AClassHasOneNameAndANameOneClass) {
  const auto refusal = fails_with(ErrorCode::invalid_argument, "gemm");
  EXPECT_NO_THROW(enroll<Gemm>(cache, "gemm"));
  EXPECT_THAT([&] { enroll<Gemm>(cache, "gemm", "2"); }, refusal);
  EXPECT_THAT([&] { enroll<Gemm>(cache, "other"); }, refusal);
  EXPECT_THAT([&] { enroll<Attention>(cache, "gemm"); }, refusal);
  EXPECT_THAT([&] { enroll<Attention>(cache, "attention", ""); },
              fails_with(ErrorCode::invalid_argument, "version"));
}

TEST(GlobalOperatorCache, IsOneCacheOverTheGlobalManager) {
  EXPECT_EQ(&OperatorCache::global(), &OperatorCache::global());
  EXPECT_EQ(&OperatorCache::global().manager(), &ArtifactManager::global());
}

}  // namespace
}  // namespace preheat::testing
