#include <gmock/gmock.h>

#include <preheat/core/config.hpp>

#include "support/matchers.hpp"
#include "support/scratch.hpp"

namespace preheat::testing {
namespace {

TEST(Config, SizesReadAsPeopleWriteThem) {
  EXPECT_EQ(parse_size("size", "1048576"), 1 << 20);
  EXPECT_EQ(parse_size("size", "500MB"), 500'000'000);
  EXPECT_EQ(parse_size("size", " 1.5 gib\r\n"), 3U << 29);
  EXPECT_EQ(parse_size("size", "5G"), 5'000'000'000);
  EXPECT_EQ(parse_size("size", "5Gi"), std::uint64_t{5} << 30);
  EXPECT_EQ(parse_size("size", "500M"), 500'000'000);
  for (const char* text : {"5 gigs", "-1", "", "MB", "1e3", "inf", "nan", "1,000", "99999999TB"}) {
    EXPECT_THAT([&] { parse_size("SIZE", text); },
                fails_with(ErrorCode::invalid_argument, "SIZE="));
  }
}

TEST(Config, ADurationNeedsItsUnit) {
  EXPECT_EQ(parse_duration("age", "7d"), std::chrono::days(7));
  EXPECT_EQ(parse_duration("age", "30min"), std::chrono::minutes(30));
  EXPECT_EQ(parse_duration("age", "2 Hours"), std::chrono::hours(2));
  EXPECT_EQ(parse_duration("age", "0 "), std::chrono::seconds(0));
  EXPECT_THAT([] { parse_duration("age", "7"); }, fails_with(ErrorCode::invalid_argument, "7d"));
}

TEST(Config, ComesBeforeTheEnvironmentWhichComesBeforeDefaults) {
  EXPECT_EQ(Settings::from({}).max_size.of(ArtifactType::aot), std::uint64_t{5} << 30);
  EXPECT_EQ(Settings::from({}).max_size.of(ArtifactType::engine), std::uint64_t{20} << 30);

  const ScopedVariable all("PREHEAT_MAX_SIZE", "1MB");
  const ScopedVariable one("PREHEAT_MAX_SIZE_MY_TYPE", "2MB");
  const ScopedVariable mode("PREHEAT_MODE", "read-only");
  const Settings settings = Settings::from({});
  EXPECT_EQ(settings.max_size.of(ArtifactType::engine), 1'000'000);
  EXPECT_EQ(settings.max_size.of(ArtifactType("my_type")), 2'000'000);
  EXPECT_EQ(settings.mode, Mode::read_only);
  EXPECT_EQ(Settings::from({.mode = Mode::off}).mode, Mode::off);
  EXPECT_EQ(Settings::from({.max_size = 5}).max_size.of(ArtifactType("my_type")), 5);
}

TEST(Config, TheDefaultFolderFollowsXdg) {
  const ScopedVariable dir("PREHEAT_DIR", "");
  const ScopedVariable home("HOME", "/home/someone");
  const ScopedVariable relative("XDG_CACHE_HOME", "ignored");
  EXPECT_EQ(Settings::from({}).dir, "/home/someone/.cache/preheat");
  const ScopedVariable absolute("XDG_CACHE_HOME", "/caches");
  EXPECT_EQ(Settings::from({}).dir, "/caches/preheat");
}

TEST(Config, ModesReadAsPeopleWriteThem) {
  for (const auto& [text, mode] : std::map<std::string, Mode>{{"OFF", Mode::off},
                                                              {"0", Mode::off},
                                                              {"readonly", Mode::read_only},
                                                              {"Read_Only\r", Mode::read_only},
                                                              {"\"refresh\"", Mode::refresh},
                                                              {" \r", Mode::on}}) {
    const ScopedVariable variable("PREHEAT_MODE", text);
    EXPECT_EQ(Settings::from({}).mode, mode) << text;
  }
}

TEST(Config, PathsReadAsAShellWouldGiveThem) {
  const ScopedVariable home("HOME", "/home/someone");
  const ScopedVariable dir("PREHEAT_DIR", "~/cache \r");
  const ScopedVariable trust("PREHEAT_TRUST", "~/a.pub:/b.pub\r");
  const ScopedVariable remote("PREHEAT_REMOTE", "redis://host\r");
  const Settings settings = Settings::from({});
  EXPECT_EQ(settings.dir, "/home/someone/cache");
  EXPECT_THAT(settings.trust, ::testing::ElementsAre("/home/someone/a.pub", "/b.pub"));
  EXPECT_EQ(settings.remote, "redis://host");
  EXPECT_EQ(Settings::from({.dir = "~"}).dir, "/home/someone");
}

TEST(Config, AMalformedVariableIsNamed) {
  for (const auto& [name, text] :
       std::vector<std::pair<const char*, std::string>>{{"PREHEAT_MODE", "readnly"},
                                                        {"PREHEAT_DIR", "$HOME/cache"},
                                                        {"PREHEAT_DIR", "~someone/cache"},
                                                        {"PREHEAT_TRUST", ":"},
                                                        {"PREHEAT_TRUST", "''"}}) {
    const ScopedVariable variable(name, text);
    EXPECT_THAT([] { Settings::from({}); },
                fails_with(ErrorCode::invalid_argument, fmt::format("{}=\"{}\"", name, text)));
  }
}

TEST(ArtifactType, NamesThatCouldLeaveTheCacheAreRefused) {
  for (const std::string& name :
       std::vector<std::string>{"", "..", "a/b", "Aot", std::string(65, 'a')}) {
    EXPECT_THAT([&] { return ArtifactType(name); }, fails_with(ErrorCode::invalid_argument));
  }
}

}  // namespace
}  // namespace preheat::testing
