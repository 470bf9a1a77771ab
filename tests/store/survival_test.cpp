#include <grp.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <thread>

#include <preheat/detail/core/lock_file.hpp>
#include <preheat/detail/core/staged_file.hpp>
#include <preheat/store/upkeep.hpp>

#include "store/fixture.hpp"
#include "support/child.hpp"

namespace preheat::testing {
namespace {

class Survival : public WithCacheFolder {
 protected:
  static std::string content_for(int number) {
    return random_bytes(1 + number * 997 % 9000, number);
  }

  /// Says whether the result is the key's own content.
  static bool compile(ArtifactManager& manager, int number) {
    const auto make = [&] { return content_for(number); };
    return manager.get_or_compile(kernel, std::to_string(number), make).view() == make();
  }

  /// Misses, hits, evictions, a replacement and a removal, on a cache with room for a few entries.
  static bool exercise(ArtifactManager& manager) {
    bool right = true;
    for (const int number : {1, 2, 1, 5, 6}) right = compile(manager, number) && right;
    manager.put(kernel, "6", content_for(6));
    manager.remove(kernel, "5");
    manager.make_room(kernel, 1);
    return compile(manager, 6) && right;
  }

  void expect_sound() {
    ArtifactManager manager(config);
    EXPECT_THAT(verify(manager.disk_cache(), kernel, {.remove_damaged = false}).damaged, IsEmpty());
    EXPECT_LE(manager.stats(kernel).usage.size, *config.max_size);
    // A ledger that had drifted would now leave too many entries, or too few.
    const std::uint64_t room = *config.max_size / small_charge;
    for (std::uint64_t i = 0; i < room; ++i) manager.put(kernel, fmt::format("filler {}", i), {});
    EXPECT_THAT(entry_files(), SizeIs(room));
  }

  /// Runs the check as a user with no privileges.
  static bool as_user(uid_t user, const std::function<bool()>& check) {
    return Child([&] {
             umask(077);
             return setgroups(0, nullptr) == 0 && setgid(team) == 0 && setuid(user) == 0 && check();
           })
        .passed();
  }

  static constexpr gid_t team = 54321;
};

struct FaultPlan {
  int fault = 0;
  int first = 0;
  int last = 0;
  bool has_tmpfile = true;
  int calls = 0;
};
FaultPlan plan;

int follow_plan(std::string_view operation) {
  if (operation == "tmpfile" && !plan.has_tmpfile) return EOPNOTSUPP;
  const int call = plan.calls++;
  return call >= plan.first && call <= plan.last ? plan.fault : 0;
}

class Faults : public Survival, public ::testing::WithParamInterface<std::tuple<int, bool>> {};

TEST_P(Faults, EachFileOperationMayFailOnceOrFromThenOn) {
  const auto [fault, has_tmpfile] = GetParam();
  config.max_size = 4 * small_charge;
  int first = 0;
  for (bool reached = true; reached && !HasFailure(); ++first) {
    for (const int last : {first, INT_MAX}) {
      SCOPED_TRACE(fmt::format("calls {} to {} fail", first, last));
      fs::remove_all(dir);
      plan = {fault, first, last, has_tmpfile};
      {
        const ScopedFaults faults(follow_plan);
        ArtifactManager manager(config);
        EXPECT_TRUE(exercise(manager));
      }
      reached = plan.calls > first;
      expect_sound();
      EXPECT_THAT(files_named(dir, "staged"), IsEmpty());
    }
  }
  EXPECT_GT(first, 100);
  EXPECT_EQ(warnings.lines().empty(), fault == detail::short_transfer);
}

INSTANTIATE_TEST_SUITE_P(WithTmpfile, Faults,
                         ::testing::Combine(::testing::Values(ENOSPC, EIO, EACCES,
                                                              detail::short_transfer),
                                            ::testing::Values(true)));
INSTANTIATE_TEST_SUITE_P(WithoutTmpfile, Faults, ::testing::Values(std::tuple(EIO, false)));

TEST_F(Survival, AThousandKillsLeaveNoWrongContentAndNeverBreakTheBound) {
  config.max_size = 20 * small_charge;
  const SharedCount results;
  std::mt19937 random(2027);
  const auto start_worker = [&] {
    return std::make_unique<Child>([&, own = std::mt19937(random())]() mutable {
      if (own() % 2 == 0) {
        detail::set_fault_injector(
            [](std::string_view call) { return call == "tmpfile" ? EOPNOTSUPP : 0; });
      }
      ArtifactManager manager(config);
      while (compile(manager, static_cast<int>(own() % 40))) {
        if (results.add() % 8 == 0) manager.put(kernel, "7", content_for(7));
      }
      return false;
    });
  };
  const DiskCache disk({.dir = dir});
  std::array workers = {start_worker(), start_worker(), start_worker()};
  for (int kills = 0; kills < 1000; ++kills) {
    ASSERT_TRUE(results.reaches(results.value() + 1)) << "the workers hang";
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 1500));
    auto& victim = workers.at(random() % workers.size());
    ASSERT_TRUE(victim->kill()) << "a worker got wrong content, or crashed";
    victim = start_worker();

    // The files hold still while the ledger is locked.
    detail::LockFile ledger(dir / "inductor/preheat.ledger");
    ASSERT_EQ(ledger.lock(0, std::chrono::seconds(60)), detail::File::Lock::taken);
    ASSERT_LE(disk.usage(kernel).size, *config.max_size);
  }
  workers = {};
  expect_sound();
}

TEST_F(Survival, WhatAKilledWriterLeftIsSweptAndALiveWritersFileIsNot) {
  const ScopedFaults no_tmpfile(
      [](std::string_view call) { return call == "tmpfile" ? EOPNOTSUPP : 0; });
  ArtifactManager manager(config);
  manager.put(kernel, "first", {});
  const SharedCount written;
  Child writer([&] {
    const detail::StagedFile staged(dir / "inductor");
    staged.file().write("half");
    written.add();
    return pause() == 0;
  });
  ASSERT_TRUE(written.reaches(1));
  manager.put(kernel, "second", {});
  EXPECT_THAT(files_named(dir, "staged"), SizeIs(1));
  writer.kill();
  manager.put(kernel, "third", {});
  EXPECT_THAT(files_named(dir, "staged"), IsEmpty());
}

TEST_F(Survival, AnotherHostsStagedFileIsSweptOnlyOnceItIsLongIdle) {
  ArtifactManager manager(config);
  manager.put(kernel, "key", {});
  const fs::path staged = dir / "inductor/.preheat-staged-0123456789abcdef-0123456789abcdef";
  overwrite(staged, "half");
  trim(manager.disk_cache(), kernel, {});
  EXPECT_TRUE(fs::exists(staged));
  backdate(staged, std::chrono::hours(2));
  trim(manager.disk_cache(), kernel, {});
  EXPECT_FALSE(fs::exists(staged));
}

TEST_F(Survival, DeletingAnyPartOfTheFolderCostsOnlyMisses) {
  config.max_size = 6 * small_charge;
  ArtifactManager manager(config);
  std::atomic<int> deletions = 0;
  {
    const std::jthread vandal([&](const std::stop_token& stop) {
      const std::array parts = {".",
                                "inductor",
                                "inductor/entries",
                                "inductor/preheat.ledger",
                                "inductor/preheat.subjects",
                                "inductor/counts",
                                "preheat.lock"};
      for (; !stop.stop_requested(); ++deletions) {
        std::error_code busy;
        fs::remove_all((dir / parts.at(deletions % parts.size())).lexically_normal(), busy);
        std::this_thread::sleep_for(std::chrono::microseconds(300));
      }
    });
    while (deletions < 300) ASSERT_TRUE(exercise(manager));
  }
  manager.put(kernel, "after", bytes("stored"));
  EXPECT_THAT(ArtifactManager(config).get(kernel, "after"), is_hit("stored"));
  expect_sound();
}

TEST_F(Survival, AReplacementThatFindsTheDiskFullLeavesNoStaleEntry) {
  ArtifactManager(config).put(kernel, "key", bytes("stale"));
  {
    const ScopedFaults full([](std::string_view call) { return call == "write" ? ENOSPC : 0; });
    EXPECT_FALSE(ArtifactManager(config).put(kernel, "key", bytes("fresh")));
  }
  EXPECT_FALSE(ArtifactManager(config).get(kernel, "key"));
}

TEST_F(Survival, ALimitOnTheSizeOfFilesLetsTheCompileFinish) {
  for (const rlim_t most : {0, 64, 3000}) {
    EXPECT_TRUE(Child([&] {
                  const rlimit limit{most, most};
                  ArtifactManager manager(config);
                  return setrlimit(RLIMIT_FSIZE, &limit) == 0 && exercise(manager);
                }).passed());
  }
}

TEST_F(Survival, AMissingHomeLetsTheCompileFinish) {
  const ScopedVariable no_dir("PREHEAT_DIR", std::nullopt);
  const ScopedVariable no_xdg("XDG_CACHE_HOME", std::nullopt);
  const ScopedVariable no_home("HOME", std::nullopt);
  ArtifactManager manager;
  EXPECT_TRUE(compile(manager, 1));
  EXPECT_EQ(manager.serialize().info.count(), 1);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("PREHEAT_DIR")));
}

TEST_F(Survival, TheDefaultFolderIsPrivateEvenWhenItIsMadeAgain) {
  const ScopedVariable no_dir("PREHEAT_DIR", std::nullopt);
  const ScopedVariable xdg("XDG_CACHE_HOME", dir);
  ArtifactManager manager;
  fs::remove_all(dir);
  EXPECT_TRUE(compile(manager, 1));
  EXPECT_EQ(fs::status(dir / "preheat").permissions(), fs::perms::owner_all);
}

TEST_F(Survival, ANamedFolderIsClosedToOthersAndNothingInItIsOpenToAll) {
  const mode_t mask = umask(0);
  ArtifactManager manager(config);
  EXPECT_TRUE(exercise(manager));
  umask(mask);
  EXPECT_EQ(fs::status(dir).permissions(), fs::perms::owner_all);
  for (const fs::path& path : files_named(dir, "")) {
    EXPECT_EQ(fs::status(path).permissions() & fs::perms::others_write, fs::perms::none) << path;
  }
}

TEST_F(Survival, AFolderThatAnyoneCanWriteToServesNothingWheneverItAppears) {
  for (const char* part : {".", "inductor", "inductor/entries"}) {
    fs::remove_all(dir);
    ArtifactManager earlier(config);
    ArtifactManager(config).put(kernel, "key", bytes("planted"));
    fs::permissions(dir, fs::perms::others_exec, fs::perm_options::add);
    fs::permissions(dir / part, fs::perms::all | fs::perms::sticky_bit);
    const CapturedLog log;
    EXPECT_FALSE(earlier.get(kernel, "key"));
    EXPECT_FALSE(ArtifactManager(config).get(kernel, "key"));
    EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("anyone can"), HasSubstr("anyone can")));
  }
}

TEST_F(Survival, ASlipInAVariableCostsOnlyTheCache) {
  const ScopedVariable slip("PREHEAT_MAX_SIZE", "5 gigs");
  ArtifactManager manager(config);
  EXPECT_TRUE(exercise(manager));
  EXPECT_FALSE(fs::exists(dir));
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("PREHEAT_MAX_SIZE")));
  EXPECT_TRUE(Child([] { return compile(ArtifactManager::global(), 1); }).passed());
  config.strict = true;
  EXPECT_THAT([&] { return ArtifactManager(config).settings(); },
              fails_with(ErrorCode::invalid_argument));
}

class OtherUsers : public Survival {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "only root can act as other users";
    fs::permissions(scratch.path(), fs::perms::all);
  }
};

TEST_F(OtherUsers, AReadOnlyCacheServesHits) {
  const mode_t mask = umask(022);
  ArtifactManager(config).put(kernel, "key", bytes("code"));
  umask(mask);
  ASSERT_EQ(chmod(dir.c_str(), 0755), 0);
  EXPECT_TRUE(as_user(1001, [&] {
    ArtifactManager manager(config);
    return manager.get(kernel, "key") == bytes("code") && warnings.lines().empty() &&
           exercise(manager) && warnings.lines().size() == 1;
  }));
}

TEST_F(OtherUsers, ASetgidFolderWorksForAllItsMembers) {
  fs::create_directory(dir);
  ASSERT_EQ(chown(dir.c_str(), 0, team), 0);
  ASSERT_EQ(chmod(dir.c_str(), 02770), 0);
  config.max_size = 4 * small_charge;
  for (const uid_t user : {1001, 1002, 1003}) {
    EXPECT_TRUE(as_user(user, [&] {
      ArtifactManager manager(config);
      return (user == 1001 || manager.get(kernel, "6")) && exercise(manager) &&
             manager.stats(kernel).total().errors == 0 && warnings.lines().empty();
    }));
  }
  EXPECT_GE(ArtifactManager(config).stats(kernel).total().hits, 8);
}

TEST_F(OtherUsers, AFolderThatIsMadeInASetgidOneWorksForAllItsMembers) {
  ASSERT_EQ(chown(scratch.path().c_str(), 0, team), 0);
  ASSERT_EQ(chmod(scratch.path().c_str(), 02775), 0);
  config.dir = dir / "deeper";
  for (const uid_t user : {1001, 1002}) {
    EXPECT_TRUE(as_user(user, [&] { return ArtifactManager(config).put(kernel, "key", {}); }));
  }
  EXPECT_EQ(fs::status(dir).permissions() & fs::perms::others_all, fs::perms::none);
}

TEST_F(OtherUsers, ADefaultFolderThatAnotherUserOwnsIsNotUsed) {
  const ScopedVariable no_dir("PREHEAT_DIR", std::nullopt);
  const ScopedVariable xdg("XDG_CACHE_HOME", scratch.path());
  ASSERT_TRUE(as_user(1001, [] { return ArtifactManager().put(kernel, "key", bytes("planted")); }));
  EXPECT_FALSE(ArtifactManager().get(kernel, "key"));
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("belongs to another user")));
}

}  // namespace
}  // namespace preheat::testing
