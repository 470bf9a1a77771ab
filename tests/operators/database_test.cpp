#include <cerrno>
#include <cstdint>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <preheat/detail/core/file.hpp>

#include "samples.hpp"
#include "support/captured_log.hpp"
#include "support/matchers.hpp"

namespace preheat::testing {
namespace {

using detail::StoredOperator;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST_F(Operators, AreRebuiltOnFirstUseWithNoTuning) {
  for (const int rows : {1, 2, 3}) cache.get_or_build<Gemm>({rows}, tune);

  const auto later = reopened();
  EXPECT_TRUE(later->contains<Gemm>({2}));
  EXPECT_EQ(rebuilds, 0);
  const auto op = later->get_or_build<Gemm>({2}, tune);
  EXPECT_EQ(op->schedule, "tuned");
  EXPECT_EQ(later->get<Gemm>({2}), op);
  EXPECT_EQ(builds, 3);
  EXPECT_EQ(rebuilds, 1);
}

TEST_F(Operators, AskingForOneIsNoUseOfIt) {
  cache.add({1}, gemm("a"));
  const auto later = reopened();
  EXPECT_TRUE(later->contains<Gemm>({1}));
  EXPECT_FALSE(later->contains<Gemm>({2}));
  const Counts counts = later->manager().stats(operator_artifacts).total();
  EXPECT_EQ(counts.hits + counts.misses, 0U);
  EXPECT_THAT(later->manager().serialize().info.keys(operator_artifacts), ElementsAre());

  const ScopedVariable mode("PREHEAT_MODE", "refresh");
  EXPECT_FALSE(reopened()->contains<Gemm>({1}));
}

TEST_F(Operators, BelongToOneDeviceHostAndVersion) {
  cache.add({1}, gemm("here"));
  const CapturedLog log;
  for (const auto& other : {reopened({.device = Device{"Another GPU", 80}}),
                            reopened({.host = Host{"riscv64"}}), reopened({}, "2")}) {
    EXPECT_EQ(other->load(), 0U);
    EXPECT_EQ(other->get<Gemm>({1}), nullptr);
    other->add({1}, gemm("elsewhere"));
  }
  EXPECT_THAT(log.lines(), ElementsAre());
  const auto same = reopened({.device = Device::current(), .host = Host::current()});
  EXPECT_EQ(same->load(), 1U);
  EXPECT_EQ(same->get<Gemm>({1})->schedule, "here");
}

TEST_F(Operators, OfAnUnknownTypeAreSkippedWithAWarningAndKept) {
  enroll<Attention>(cache, "attention");
  for (const int rows : {1, 2}) {
    cache.add({rows}, gemm("a"));
    cache.add({rows}, std::make_shared<Attention>());
  }
  const auto later = reopened();
  const CapturedLog log;
  EXPECT_EQ(later->load(), 2U);
  EXPECT_EQ(later->size(), 2U);
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("attention")));
  enroll<Attention>(*later, "attention");
  EXPECT_EQ(later->load(), 4U);
}

TEST_F(Operators, AreSavedToAndLoadedFromAnotherFolder) {
  cache.add({1}, gemm("a"));
  EXPECT_EQ(cache.save(scratch / "copy"), 1U);

  OperatorCache other(scratch / "other");
  enroll<Gemm>(other, "gemm");
  EXPECT_EQ(other.load(scratch / "copy"), 1U);
  EXPECT_EQ(other.get<Gemm>({1})->schedule, "a");
  EXPECT_THAT([&] { other.load(scratch / "typo"); }, fails_with(ErrorCode::not_found, "typo"));
  EXPECT_THAT([&] { other.save(""); }, fails_with(ErrorCode::invalid_argument, "folder"));
}

TEST_F(Operators, AreSavedToAnotherFolderInAnyMode) {
  for (const char* mode : {"off", "read-only", "refresh"}) {
    {
      const ScopedVariable setting("PREHEAT_MODE", mode);
      const auto writer = reopened();
      writer->add({1}, gemm("a"));
      EXPECT_EQ(writer->save(scratch / mode), 1U) << mode;
      EXPECT_EQ(writer->load(scratch / mode), std::string_view(mode) == "read-only" ? 1U : 0U);
    }
    EXPECT_EQ(cache.load(scratch / mode), 1U) << mode;
  }
}

TEST_F(Operators, AreLoadedFromAnotherFolderAndNotFromMountedBundles) {
  cache.add({1}, gemm("in the folder"));
  cache.save(scratch / "copy");
  cache.add({2}, gemm("only in the bundle"));
  cache.manager().save(scratch / "all.preheat");
  const ScopedVariable mounted("PREHEAT_BUNDLES", (scratch / "all.preheat").native());
  EXPECT_EQ(cache.load(scratch / "copy"), 1U);
}

TEST_F(Operators, TravelInBundles) {
  cache.add({1}, gemm("a"));
  ArtifactManager manager({.dir = scratch / "elsewhere"});
  manager.deserialize(cache.manager().serialize().blob);
  OperatorCache other(manager);
  enroll<Gemm>(other, "gemm");
  EXPECT_EQ(other.load(), 1U);
  EXPECT_EQ(other.get<Gemm>({1})->schedule, "a");
}

TEST_F(Operators, InANamedFolderAreNotBoundByTheCachesSize) {
  const ScopedVariable all("PREHEAT_MAX_SIZE", "10KB");
  const ScopedVariable own("PREHEAT_MAX_SIZE_OPERATOR", "10KB");
  for (int rows = 0; rows < 4; ++rows) reopened()->add({rows}, gemm(random_bytes(20'000)));
  EXPECT_EQ(reopened()->load(), 4U);
}

TEST_F(Operators, AreStoredWholeOrNotAtAll) {
  static int calls_left = 0;
  const CapturedLog quiet;
  int stored = 0;
  for (int rows = 0; rows < 60; ++rows) {
    const auto writer = reopened();
    calls_left = rows;
    detail::set_fault_injector([](std::string_view) { return calls_left-- > 0 ? 0 : ENOSPC; });
    writer->add({rows}, gemm("whole"));
    detail::set_fault_injector(nullptr);
    EXPECT_EQ(writer->get<Gemm>({rows})->schedule, "whole");

    const auto reader = reopened();
    if (!reader->contains<Gemm>({rows})) continue;
    EXPECT_EQ(reader->get<Gemm>({rows})->schedule, "whole");
    ++stored;
  }
  EXPECT_GT(stored, 0);
  EXPECT_LT(stored, 60);
}

TEST_F(Operators, AnEntryThatCannotBeRebuiltIsTunedAgainAndRepaired) {
  const Key key = *cache.key<Gemm>({1});
  const OperatorFiles files = gemm("wrong")->files();
  for (const Entry& bad : {Entry{key, Bytes::copy_of("no operator")},
                           StoredOperator{"gemm", encode(Size{1}), {}}.pack(key),
                           StoredOperator{"gemm", encode(Size{2}), files}.pack(key),
                           StoredOperator{"attention", encode(Size{1}), files}.pack(key)}) {
    cache.manager().put_entry(operator_artifacts, bad);
    const CapturedLog log;
    EXPECT_EQ(reopened()->get<Gemm>({1}), nullptr);
    EXPECT_THAT(log.lines(), Contains(HasSubstr("cannot rebuild")));
    EXPECT_EQ(reopened()->get_or_build<Gemm>({1}, tune)->schedule, "tuned");
    EXPECT_EQ(reopened()->get<Gemm>({1})->schedule, "tuned");
  }
}

TEST_F(Operators, TheManagerExplainsTheirMisses) {
  cache.add({128}, gemm("a"));
  const Key wanted = *reopened({}, "2")->key<Gemm>({256});
  EXPECT_EQ(cache.manager().explain(operator_artifacts, wanted).to_string(),
            "gemm was cached with config=128, not 256; version=1, not 2");
}

RC_GTEST_PROP(OperatorFormat, AnyFilesComeBackAligned, ()) {
  const auto texts = *rc::gen::arbitrary<std::map<std::string, std::string>>();
  const OperatorFiles files(texts.begin(), texts.end());
  const auto stored = StoredOperator::unpack(StoredOperator{"gemm", {}, files}.pack("key"));
  RC_ASSERT(std::ranges::equal(stored.files, files));
  for (const auto& [name, file] : stored.files) {
    RC_ASSERT(reinterpret_cast<std::uintptr_t>(file.data()) % Bytes::alignment == 0U);
  }
}

TEST(OperatorFormat, IsAsInTheGoldenFiles) {
  const Entry golden{"key", read_file(PREHEAT_TESTS_DIR "/operators/golden.content"),
                     read_file(PREHEAT_TESTS_DIR "/operators/golden.metadata")};
  const auto stored = StoredOperator::unpack(golden);
  EXPECT_EQ(stored.type, "gemm");
  EXPECT_EQ(decode<Size>(stored.config).rows, 128);
  EXPECT_EQ(stored.files, gemm("tile=8")->files());
  EXPECT_EQ(stored.pack("key").content, golden.content);
  EXPECT_EQ(stored.pack("key").metadata, golden.metadata);

  const Entry cut{"key", golden.content.slice(0, 64), golden.metadata};
  EXPECT_THAT([&] { StoredOperator::unpack(cut); }, fails_with(ErrorCode::damaged, "source"));
}

}  // namespace
}  // namespace preheat::testing
