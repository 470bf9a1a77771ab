#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include <gmock/gmock.h>

#include <preheat/heuristic/selector.hpp>
#include <preheat/heuristic/train.hpp>

#include "support/captured_log.hpp"
#include "support/matchers.hpp"
#include "support/scratch.hpp"
#include "world.hpp"

namespace preheat::heuristic {
namespace {

using namespace ::testing;
using namespace preheat::testing;
using namespace heuristic::testing;
using Names = std::vector<std::string>;

const Model& model_by_size() {
  static const Model model = train(log_by_size());
  return model;
}

Model model_that_likes(const std::string& favourite) {
  return train(log_of(20, 1, {"small", "large"}, [&](const Context&, const std::string& choice) {
    return choice == favourite ? 1.0 : 2.0;
  }));
}

/// A machine with a cache of its own.
struct Machine {
  explicit Machine(Config config, const Device& device = {"NVIDIA H100 80GB HBM3", 90, 232448})
      : manager((config.dir = config.dir.value_or(scratch / "cache"), config)),
        runtime(manager, device) {}

  std::string log() const { return scratch / "cache/autoheuristic/NVIDIA_H100_80GB_HBM3/mm.txt"; }
  AutoHeuristic ask(AutoHeuristic::Options options) {
    return AutoHeuristic(std::move(options), runtime);
  }

  Scratch scratch;
  ArtifactManager manager;
  Runtime runtime;
};

AutoHeuristic::Options question(Context context,
                                Names choices = {"slow", "small", "middle", "large"}) {
  return {.name = "mm",
          .choices = std::move(choices),
          .fallback = [] { return "fallback"; },
          .context = std::move(context),
          .feedback = [](const std::string& choice) { return static_cast<double>(choice.size()); }};
}

class Collecting : public Test, public Machine {
 protected:
  Collecting() : Machine({.heuristic_collect = Names{"mm"}}) {}
};

class Deciding : public Test, public Machine {
 protected:
  Deciding() : Machine({.heuristic_use = Names{"mm", "bmm"}}) {
    runtime.models().install(model_by_size());
  }

  void expect_fallback(const AutoHeuristic::Options& options) {
    EXPECT_EQ(ask(options).choice(), "fallback");
    EXPECT_EQ(ask(options).top_k(2, {"slow"}), std::nullopt);
  }
};

TEST_F(Collecting, LogsEachChoiceUnderTheDeviceAndReadsItBack) {
  auto options = question(problem(32));
  options.derived = {{"twice", [](const Context& c) { return 2 * c.number("m"); }}};
  const AutoHeuristic heuristic = ask(options);
  EXPECT_EQ(heuristic.choice(), "fallback");
  EXPECT_EQ(heuristic.collected_feedback("middle"), 6);
  EXPECT_EQ(heuristic.collected_feedback("other"), std::nullopt);
  const Log logged = Log::read({log()});
  EXPECT_EQ(logged.metadata, model_by_size().metadata());
  EXPECT_EQ(logged.choices, options.choices);
}

TEST_F(Collecting, RunsNoFeedbackForOtherNamesOrAFailedPreconditionOrABadValue) {
  auto options = question(problem(32));
  options.feedback = [](const std::string&) -> double { throw std::logic_error("timed"); };
  options.name = "bmm";
  EXPECT_FALSE(ask(options).is_collecting());
  options.name = "mm";
  options.precondition = [](const Device& device, const Context&) {
    return device.compute_capability == 80;
  };
  EXPECT_FALSE(ask(options).is_collecting());
  options.precondition = {};
  options.choices.emplace_back("a,b");
  EXPECT_THAT([&] { ask(options); }, fails_with(ErrorCode::invalid_argument, "\"a,b\""));
  EXPECT_FALSE(std::filesystem::exists(log()));
}

TEST_F(Collecting, ANamedLogTakesTheRowsAndItsFailureThrows) {
  auto options = question(problem(32));
  options.log_path = scratch / "mine.txt";
  ask(options);
  EXPECT_EQ(Log::read({*options.log_path}).cases.size(), 1);
  EXPECT_FALSE(std::filesystem::exists(log()));
  options.log_path = scratch / "mine.txt/under-a-file.txt";
  EXPECT_THAT([&] { ask(options); }, fails_with(ErrorCode::io, "under-a-file.txt"));
}

TEST_F(Collecting, ABrokenCacheFolderWarnsOnceAndBreaksNothing) {
  write_file(scratch / "cache", "a file in the way");
  const CapturedLog messages;
  EXPECT_EQ(ask(question(problem(32))).collected_feedback("slow"), 4);
  ask(question(problem(64)));
  EXPECT_THAT(messages.lines(), ElementsAre(HasSubstr("not being logged")));
}

TEST_F(Collecting, ADamagedLogInTheCacheWarnsAndIsLeftAlone) {
  ask(question(problem(32)));
  const std::string zeros(100, '\0');
  write_file(log(), zeros);
  const CapturedLog messages;
  EXPECT_EQ(ask(question(problem(32))).collected_feedback("slow"), 4);
  EXPECT_THAT(messages.lines(), ElementsAre(HasSubstr("mm.txt:1")));
  EXPECT_EQ(read_file(log()).view(), zeros);
}

TEST_F(Collecting, ALogThatCannotTakeTheRowsIsRefusedBeforeAnythingIsTimed) {
  Names many(limits::heuristic_choices + 1);
  for (std::size_t i = 0; i < many.size(); ++i) many[i] = std::to_string(i);
  const auto ask_untimed = [&](const Context& context, const Names& choices) {
    auto options = question(context, choices);
    options.feedback = [](const std::string&) -> double { throw std::logic_error("timed"); };
    ask(options);
  };
  const auto too_many = fails_with(ErrorCode::limit_exceeded, "4096");
  EXPECT_THAT([&] { ask_untimed(problem(32), many); }, too_many);

  ask(question(problem(32)));
  many.pop_back();
  const CapturedLog full;
  auto more = question(problem(32), many);
  more.feedback = nullptr;
  ask(more);
  EXPECT_THAT(full.lines(), ElementsAre(HasSubstr("4096")));
  EXPECT_THAT([&] { ask_untimed(problem(32).add("batch", 1), {"small"}); },
              ThrowsMessage<InconsistentMetadata>(HasSubstr("\"batch\"")));
}

TEST_F(Collecting, NamesStayInsideTheCache) {
  EXPECT_THAT([&] { runtime.log_path("../mm"); }, fails_with(ErrorCode::invalid_argument, "../mm"));
  const auto folder = [&](const Device& device) {
    return Runtime(manager, device).log_path("mm").parent_path();
  };
  EXPECT_EQ(folder({}), scratch / "cache/autoheuristic/non_cuda_device");
  EXPECT_EQ(folder({"../A B", 90}), scratch / "cache/autoheuristic/.._A_B");
  EXPECT_EQ(folder({"..", 90}), scratch / "cache/autoheuristic/sm_90");
}

TEST(HeuristicSwitches, ComeFromTheEnvironment) {
  const ScopedVariable collect("PREHEAT_HEURISTIC_COLLECT", "pad, mm");
  const ScopedVariable use("PREHEAT_HEURISTIC_USE", "mmm");
  Machine machine({});
  machine.runtime.models().install(model_by_size());
  EXPECT_EQ(machine.ask(question(problem(32))).choice(), "fallback");
  EXPECT_TRUE(std::filesystem::exists(machine.log()));
}

TEST(HeuristicSwitches, AReadOnlyCacheGetsNoLog) {
  const CapturedLog messages;
  Machine machine({.mode = Mode::read_only, .heuristic_collect = Names{"mm"}});
  machine.ask(question(problem(32)));
  EXPECT_FALSE(std::filesystem::exists(machine.log()));
  EXPECT_THAT(messages.lines(), ElementsAre(HasSubstr("read-only")));
}

TEST_F(Deciding, PicksTheBestOfWhatIsOnOffer) {
  EXPECT_EQ(ask(question(problem(32))).choice(), "small");
  EXPECT_EQ(ask(question(problem(2048))).choice(), "large");
  EXPECT_EQ(ask(question(problem(2048), {"stranger", "slow", "middle"})).choice(), "middle");
  const Context reordered =
      Context().add_category("dtype", "f32").add("n", 64).add("k", 64).add("m", 2048);
  EXPECT_EQ(ask(question(reordered)).choice(), "large");
}

TEST_F(Deciding, TopKRanksTheOfferAndAppendsWhatIsAlwaysIncluded) {
  const AutoHeuristic heuristic =
      ask(question(problem(32), {"stranger", "slow", "middle", "small"}));
  EXPECT_EQ(heuristic.top_k(2), (Names{"small", "middle"}));
  EXPECT_EQ(heuristic.top_k(2, {"slow", "small", "slow"}), (Names{"small", "middle", "slow"}));
  EXPECT_EQ(heuristic.top_k(9), (Names{"small", "middle", "slow", "stranger"}));
}

TEST_F(Deciding, FallsBackWhenUnsureAndSaysWhy) {
  const CapturedLog messages(detail::LogLevel::info);
  expect_fallback(question(problem(32, "f8")));
  expect_fallback(question(problem(100'000)));
  expect_fallback(question(problem(1)));
  expect_fallback(question(problem(std::nan(""))));
  expect_fallback(question(problem(32), {"stranger"}));
  expect_fallback(question(problem(32), {}));
  EXPECT_THAT(messages.lines(), Contains(HasSubstr("never saw dtype = \"f8\"")));
  EXPECT_EQ(ask(question(problem(8000))).choice(), "large");
}

TEST_F(Deciding, FallsBackWithoutAModelThatFits) {
  expect_fallback(question(problem(32).add("batch", 1)));
  auto options = question(problem(32));
  for (const Device& other : {Device{"A", 80, 232448}, Device{"B", 90, 1}, Device{}}) {
    Runtime elsewhere(manager, other);
    EXPECT_EQ(AutoHeuristic(options, elsewhere).choice(), "fallback");
  }
  options.precondition = [](const Device&, const Context& c) { return c.number("m") > 100; };
  expect_fallback(options);
  options = question(problem(32));
  options.name = "bmm";
  expect_fallback(options);
}

TEST_F(Deciding, AModelThatReadsDerivedFeaturesNeedsThem) {
  const auto is_lucky = [](const Context& c) { return std::fmod(c.number("m"), 7) == 0; };
  const Log lucky =
      log_of(300, 1, {"small", "large"}, [&](const Context& c, const std::string& choice) {
        return (choice == "large") == is_lucky(c) ? 1.0 : 2.0;
      });
  runtime.models().install(train(lucky, {.derived = {{"lucky", is_lucky}}}));
  for (int m = 1000; m < 1010; ++m) {
    auto options = question(problem(m));
    expect_fallback(options);
    options.derived = {{"lucky", is_lucky}};
    EXPECT_EQ(ask(options).choice(), m % 7 == 0 ? "large" : "small");
  }
}

TEST_F(Deciding, TheLatestModelWins) {
  EXPECT_EQ(ask(question(problem(32))).choice(), "small");
  ModelCache watcher(manager, std::chrono::milliseconds(0));
  const auto first = watcher.find(model_by_size().metadata());
  EXPECT_EQ(watcher.find(model_by_size().metadata()), first);

  runtime.models().install(model_that_likes("large"));
  EXPECT_EQ(ask(question(problem(32))).choice(), "large");
  EXPECT_EQ(watcher.find(model_by_size().metadata())->data().contexts, 20);
}

TEST_F(Deciding, AModelTravelsInABundle) {
  Machine other({.heuristic_use = Names{"mm"}});
  EXPECT_EQ(other.ask(question(problem(32))).choice(), "fallback");
  other.manager.deserialize(manager.serialize().blob);
  EXPECT_EQ(other.ask(question(problem(32))).choice(), "small");
}

TEST_F(Deciding, AMissingModelIsFoundAsSoonAsItIsMounted) {
  const Metadata& metadata = model_by_size().metadata();
  Machine other({});
  ModelCache models(other.manager, std::chrono::hours(1));
  EXPECT_EQ(models.find(metadata), nullptr);
  manager.save(scratch / "models.preheat");
  other.manager.mount(scratch / "models.preheat");
  EXPECT_NE(models.find(metadata), nullptr);
}

TEST_F(Deciding, AnArtifactThatIsNotTheModelWarnsOnce) {
  Metadata metadata = model_by_size().metadata();
  manager.put(ModelCache::type, ModelCache::key_of(metadata), std::string("junk"));
  metadata.name = "bmm";
  manager.put(ModelCache::type, ModelCache::key_of(metadata), model_by_size().to_bytes());
  const CapturedLog messages;
  auto options = question(problem(32));
  expect_fallback(options);
  options.name = "bmm";
  expect_fallback(options);
  EXPECT_THAT(messages.lines(),
              ElementsAre(HasSubstr("not a heuristic model"), HasSubstr("another name")));
}

TEST_F(Deciding, WorksBesideAnInstallAndInAForkedChild) {
  const auto decides = [&] { return ask(question(problem(32))).choice() == "small"; };
  {
    const std::jthread installer([&] {
      for (int i = 0; i < 5; ++i) runtime.models().install(model_by_size());
    });
    for (int i = 0; i < 200; ++i) EXPECT_TRUE(decides());
  }
  const pid_t child = fork();
  if (child == 0) _exit(decides() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

struct Kernel {
  std::string id;
  int tile = 0;
};

Selector<Kernel>::Options selection(int m, std::string inputs) {
  return {.name = "mm",
          .kernels = {{"small", 16}, {"large", 128}},
          .id = &Kernel::id,
          .inputs = std::move(inputs),
          .context = problem(m)};
}

TEST_F(Deciding, ASelectorGivesTheCallersOwnKernels) {
  const Selector<Kernel> selector(selection(2048, ""), runtime);
  EXPECT_EQ(selector.choice().value().tile, 128);
  EXPECT_THAT(selector.top_k(1, {"absent", "small"}).value(),
              ElementsAre(Field(&Kernel::tile, 128), Field(&Kernel::tile, 16)));

  auto unsure = selection(1 << 20, "");
  EXPECT_FALSE(Selector<Kernel>(unsure, runtime).choice());
  unsure.fallback = [] { return Kernel{"mine", 1}; };
  EXPECT_EQ(Selector<Kernel>(unsure, runtime).choice().value().tile, 1);
  unsure.kernels.push_back({"small", 32});
  EXPECT_THAT([&] { Selector<Kernel>(unsure, runtime); },
              fails_with(ErrorCode::invalid_argument, "\"small\""));
}

TEST_F(Collecting, AReportReachesOnlyItsOwnSelectorWhileThatLives) {
  const std::vector<Timing> timings = {{"small", 1}, {"large", 2}};
  const Selector<Kernel> bystander(selection(64, "64x256"), runtime);
  {
    const Selector<Kernel> selector(selection(32, "32x256"), runtime);
    EXPECT_EQ(runtime.reports().report({"bmm", "32x256", {"small", "large"}}, timings), 0);
    EXPECT_EQ(runtime.reports().report({"mm", "32x256", {"small"}}, timings), 0);
    EXPECT_EQ(runtime.reports().report({"mm", "32x256", {"large", "small"}}, timings), 1);
    EXPECT_EQ(selector.collected_feedback("large"), 2);
  }
  EXPECT_EQ(runtime.reports().report({"mm", "32x256", {"small", "large"}}, timings), 0);
  EXPECT_EQ(bystander.collected_feedback("large"), std::nullopt);
  EXPECT_THAT(Log::read({log()}).cases, ElementsAre(Field(&Log::Case::values, "32.0,256,256,f16")));
}

TEST_F(Collecting, SelectorsMayComeAndGoDuringReports) {
  const Selector<Kernel> lasting(selection(32, "x"), runtime);
  const std::jthread churn([&] {
    for (int i = 0; i < 200; ++i) Selector<Kernel>(selection(32, "x"), runtime);
  });
  for (int i = 1; i <= 200; ++i) {
    runtime.reports().report({"mm", "x", {"small", "large"}},
                             std::vector<Timing>{{"small", 1.0 * i}});
    EXPECT_EQ(lasting.collected_feedback("small"), i);
  }
}

}  // namespace
}  // namespace preheat::heuristic
