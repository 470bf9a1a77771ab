#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <functional>
#include <limits>
#include <thread>

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/lock_file.hpp>
#include <preheat/heuristic/log.hpp>
#include <preheat/heuristic/log_writer.hpp>

#include "support/captured_log.hpp"
#include "support/matchers.hpp"
#include "support/scratch.hpp"

namespace preheat::heuristic {
namespace {

using namespace ::testing;
using namespace preheat::testing;

class HeuristicLog : public Test {
 protected:
  void append(const std::string& choice, double feedback) const {
    LogWriter(path, metadata).append(context, std::vector<Timing>{{choice, feedback}});
  }
  std::string text() const { return std::string(read_file(path).view()); }

  Scratch scratch;
  std::string path = scratch / "logs/mm.txt";
  Context context = Context().add("m", 2048).add_category("dtype", "f16").add("k", 1.0);
  Metadata metadata{"mm", 232448, {9, 0}, context.columns()};
  std::string header = R"({"shared_memory": 232448, "device_capa": [9, 0], "name": "mm", )"
                       R"("numerical_features": ["m", "k"], "categorical_features": ["dtype"]})"
                       "\nm,dtype,k,choice,feedback\n";
};

TEST(PythonSpelling, IsThatOfStr) {
  EXPECT_EQ(python_spelling(true), "True");
  EXPECT_EQ(python_spelling(-3), "-3");
  EXPECT_EQ(python_spelling(std::numeric_limits<std::uint64_t>::max()), "18446744073709551615");
  EXPECT_EQ(python_spelling(1.0), "1.0");
  EXPECT_EQ(python_spelling(0.0001), "0.0001");
  EXPECT_EQ(python_spelling(0.00001), "1e-05");
  EXPECT_EQ(python_spelling(1e15), "1000000000000000.0");
  EXPECT_EQ(python_spelling(1e16), "1e+16");
  EXPECT_EQ(python_spelling(0.1F), "0.10000000149011612");
  EXPECT_EQ(python_spelling(std::numeric_limits<double>::infinity()), "inf");
  EXPECT_EQ(python_spelling(-std::numeric_limits<double>::quiet_NaN()), "nan");
}

TEST(HeuristicContext, DerivesFeaturesOfBothKindsInOrder) {
  Context context = Context().add("m", 4).add("n", 8);
  context.derive({{"area", [](const Context& c) { return c.number("m") * c.number("n"); }},
                  {"big", [](const Context& c) { return c.number("area") > 30; }}});
  EXPECT_EQ(context.number("area"), 32);
  EXPECT_EQ(context.category("big"), "True");
  EXPECT_THAT([&] { context.number("big"); }, fails_with(ErrorCode::invalid_argument, "\"big\""));
  EXPECT_THAT([&] { context.add("m", 1); }, fails_with(ErrorCode::invalid_argument, "already"));
}

TEST_F(HeuristicLog, IsWrittenAsPyTorchWritesIt) {
  append("a", 0.5);
  append("b", std::numeric_limits<double>::infinity());
  EXPECT_EQ(text(), header + "2048,f16,1.0,a,0.5\n2048,f16,1.0,b,inf\n");
}

TEST_F(HeuristicLog, ReadsTheGoldenFile) {
  const Log log = Log::read({PREHEAT_TESTS_DIR "/heuristic/golden/mm.txt"});
  EXPECT_EQ(log.metadata, metadata);
  EXPECT_THAT(log.choices, ElementsAre("small", "large"));
  EXPECT_EQ(log.cases.size(), 8);
  EXPECT_EQ(log.cases.front().values, "16,f16,64");
  // The least of that choice's two runs.
  EXPECT_EQ(log.cases.front().best(), 0.9);
}

TEST_F(HeuristicLog, OtherMetadataIsRefusedByItsDifference) {
  append("a", 1);
  const std::string before = text();
  const auto refused = [&](const Metadata& other, const Context& with, const char* words) {
    EXPECT_THAT([&] { LogWriter(path, other).append(with, std::vector<Timing>{{"a", 1}}); },
                ThrowsMessage<InconsistentMetadata>(AllOf(HasSubstr(path), HasSubstr(words))));
  };
  refused({"bmm", 232448, {9, 0}, metadata.columns}, context, R"(the name is "mm", not "bmm")");
  refused({"mm", 232448, {8, 0}, metadata.columns}, context, "device_capa is 9.0, not 8.0");
  refused({"mm", 1, {9, 0}, metadata.columns}, context, "shared_memory is 232448, not 1");
  const Context more = Context(context).add("n", 1);
  refused({"mm", 232448, {9, 0}, more.columns()}, more, R"(feature "n" is missing)");
  // Line 1 alone cannot tell this order from the file's.
  const Context moved = Context().add("m", 1).add("k", 1).add_category("dtype", "f16");
  refused({"mm", 232448, {9, 0}, moved.columns()}, moved, R"("dtype" stands where "k" should)");
  EXPECT_THAT([&] { LogWriter(path, metadata).check(more, {}); }, Throws<InconsistentMetadata>());
  EXPECT_EQ(text(), before);
}

TEST_F(HeuristicLog, AnotherSpellingOfTheHeaderIsAppendedTo) {
  append("a", 1);
  const std::string older =
      "\xEF\xBB\xBF"
      R"({"numerical_features": ["m", "k"], "categorical_features": ["dtype"], "choices": ["a"], )"
      R"("shared_memory": 232448, "device_capa": [9, 0], "name": "mm"})"
      "\r\nm,dtype,k,choice,feedback\r\n";
  write_file(path, older);
  append("a", 1);
  EXPECT_EQ(text(), older + "2048,f16,1.0,a,1.0\n");
}

TEST_F(HeuristicLog, AFileThatIsNoLogIsLeftAlone) {
  path = scratch / "notes.txt";
  write_file(path, "my notes");
  EXPECT_THAT([&] { append("a", 1); }, fails_with(ErrorCode::wrong_format, "notes.txt:1"));
  EXPECT_EQ(text(), "my notes");
}

TEST_F(HeuristicLog, WhatTheFormatCannotHoldIsRefusedByName) {
  for (const char* bad : {"a,b", "a\nb", "a\rb", " a"}) {
    context = Context().add("m", 1).add_category("dtype", bad).add("k", 1);
    EXPECT_THAT([&] { append("a", 1); }, fails_with(ErrorCode::invalid_argument, "\"dtype\""));
    context = Context().add("m", 1).add_category("dtype", "f16").add("k", 1);
    EXPECT_THAT([&] { append(bad, 1); }, fails_with(ErrorCode::invalid_argument, "the choice"));
    EXPECT_THAT([&] { LogWriter(path, {.columns = {{bad}}}); },
                fails_with(ErrorCode::invalid_argument, "the feature name"));
  }
  const Context wordy =
      Context().add({"m", false, "many"}).add_category("dtype", "f16").add("k", 1);
  EXPECT_THAT([&] { LogWriter(path, metadata).check(wordy, {}); },
              fails_with(ErrorCode::invalid_argument, "not a number"));
  EXPECT_THAT([&] { append("a", -1); }, fails_with(ErrorCode::invalid_argument, "feedback"));
  EXPECT_THAT([&] { LogWriter(path, {.columns = {{"choice"}}}); },
              fails_with(ErrorCode::invalid_argument));
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST_F(HeuristicLog, NoAppendTakesALogPastTheChoicesThatCanBeRead) {
  const auto log_of_choices = [&](std::size_t count, std::string_view prefix) {
    std::string rows = header;
    for (std::size_t i = 0; i < count; ++i) rows += fmt::format("1,f16,1, {}{} ,1\r\n", prefix, i);
    return rows + header;
  };
  append("a", 1);
  std::ofstream(path, std::ios::app) << log_of_choices(limits::heuristic_choices - 2, "");
  append("last", 1);
  append("4000", 1);
  EXPECT_THAT([&] { append("more", 1); }, fails_with(ErrorCode::limit_exceeded, path));
  EXPECT_EQ(Log::read({path}).choices.size(), limits::heuristic_choices);

  std::ofstream(path) << log_of_choices(2000, std::string(100, 'x'));
  append("more", 1);
  EXPECT_EQ(Log::read({path}).choices.size(), 2001);
}

TEST_F(HeuristicLog, LinesUpToTheLimitReadBackAndLongerOnesAreRefused) {
  std::vector<std::string> choices;
  for (std::size_t length = 1; length < 500'000; length += 1 + length / 2) {
    append(choices.emplace_back(length, 'x'), 1);
  }
  EXPECT_TRUE(Log::read({path}).choices == choices);

  const auto too_long = fails_with(ErrorCode::limit_exceeded, "longer than the limit");
  EXPECT_THAT([&] { append(std::string(limits::heuristic_line_size, 'x'), 1); }, too_long);
  std::filesystem::resize_file(path, 2 * limits::heuristic_line_size);
  EXPECT_THAT([&] { Log::read({path}); }, too_long);
}

TEST_F(HeuristicLog, FeaturesAndHeadersUpToTheLimitsReadBackAndNoMoreAreWritten) {
  context = {};
  for (std::size_t i = 0; i < limits::heuristic_features; ++i) context.add(std::to_string(i), i);
  metadata = {.columns = context.columns()};
  append("a", 1);
  metadata.name.resize(limits::heuristic_header_size - (text().find("feedback\n") + 9), 'x');
  std::filesystem::remove(path);
  append("a", 1);
  EXPECT_TRUE(Log::read({path}).metadata == metadata);

  metadata.name += 'x';
  EXPECT_THAT([&] { append("a", 1); }, fails_with(ErrorCode::limit_exceeded, "MiB"));
  metadata = {.columns = context.add("more", 1).columns()};
  EXPECT_THAT([&] { append("a", 1); }, fails_with(ErrorCode::limit_exceeded, "256"));
}

TEST_F(HeuristicLog, ACrashAnywhereDoesNotSpoilTheNextAppend) {
  append("a", 1);
  const std::string row = "2048,f16,1.0,a,1.0\n";
  const std::vector<std::pair<std::string, std::string>> left_and_kept = {
      {header.substr(0, 9), ""},
      {header.substr(0, header.find('\n') + 1), ""},
      {header.substr(0, header.size() - 1), ""},
      {header + "20", ""},
      {header + row + "2048,f16,1.0,b,0.", row},
      {header + row + std::string(10'000, '\0'), row}};
  for (const auto& [left, kept] : left_and_kept) {
    const CapturedLog messages;
    write_file(path, left);
    append("a", 1);
    EXPECT_EQ(text(), fmt::format("{}{}{}", header, kept, row));
    EXPECT_THAT(messages.lines(), ElementsAre(HasSubstr("cut off")));
  }
}

TEST_F(HeuristicLog, AWriterNoticesWhatOthersDidBetweenItsAppends) {
  const std::string row = "2048,f16,1.0,a,1.0\n";
  const CapturedLog messages;
  append("a", 1);
  std::ofstream(path, std::ios::app) << "2048,f1";
  append("a", 1);
  EXPECT_EQ(text(), header + row + row);

  std::filesystem::rename(path, scratch / "rotated.txt");
  append("a", 1);
  EXPECT_EQ(text(), header + row);
  std::filesystem::resize_file(path, 0);
  append("a", 1);
  EXPECT_EQ(text(), header + row);

  const pid_t child = fork();
  append("a", 1);
  if (child == 0) _exit(0);
  waitpid(child, nullptr, 0);
  EXPECT_EQ(text(), header + row + row + row);
}

TEST_F(HeuristicLog, ALogRemovedDuringTheWaitForItsLockIsBegunAgain) {
  detail::LockFile holder(path);
  ASSERT_EQ(holder.lock(0), detail::File::Lock::taken);
  std::jthread writer([&] { append("a", 1); });
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  std::filesystem::remove(path);
  holder.unlock();
  writer.join();
  EXPECT_EQ(text(), header + "2048,f16,1.0,a,1.0\n");
}

TEST_F(HeuristicLog, ADestructorMayAppendAsItsThreadEnds) {
  struct AtEnd {
    ~AtEnd() { run(); }
    std::function<void()> run;
  };
  std::jthread([&] {
    thread_local const AtEnd flush{[&] { append("b", 2); }};
    append("a", 1);
  }).join();
  EXPECT_EQ(text(), header + "2048,f16,1.0,a,1.0\n2048,f16,1.0,b,2.0\n");
}

TEST_F(HeuristicLog, ThreadsLoseNoRowAndWriteOneHeader) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 100; ++i) append("a", 1);
    });
  }
  threads.clear();
  std::string expected = header;
  for (int i = 0; i < 400; ++i) expected += "2048,f16,1.0,a,1.0\n";
  EXPECT_EQ(text(), expected);
}

TEST_F(HeuristicLog, WhateverIsAcceptedReadsBack) {
  EXPECT_TRUE(rc::check([&](const std::string& category, const std::string& choice, double number) {
    std::filesystem::remove(path);
    context = Context().add("m", number).add_category("dtype", category).add("k", 1);
    try {
      append(choice, std::abs(number));
    } catch (const Error&) {
      RC_DISCARD("refused");
    }
    const Log log = Log::read({path});
    RC_ASSERT(log.context_of(log.cases.at(0)).category("dtype") == category);
    RC_ASSERT(log.context_of(log.cases.at(0)).number("m") == number);
    RC_ASSERT(log.choices.at(0) == choice);
    RC_ASSERT(log.cases.at(0).best() == std::abs(number));
  }));
}

}  // namespace
}  // namespace preheat::heuristic
