#include <algorithm>
#include <limits>
#include <set>
#include <thread>

#include <gmock/gmock.h>

#include <preheat/heuristic/evaluate.hpp>

#include "support/matchers.hpp"
#include "world.hpp"

namespace preheat::heuristic {
namespace {

using namespace ::testing;
using namespace preheat::testing;
using namespace heuristic::testing;

/// Choice "a" takes half the time of "b" where the rule holds, and twice the time elsewhere.
Log log_by_rule(int contexts, unsigned seed, const std::function<bool(const Context&)>& rule) {
  return log_of(contexts, seed, {"a", "b"}, [&](const Context& context, const std::string& choice) {
    return (choice == "a") == rule(context) ? 1.0 : 2.0;
  });
}

std::string most_important(const Model& model) {
  const auto& shares = model.data().importance;
  return model.name_of(
      model.data().forest.formulas[std::ranges::max_element(shares) - shares.begin()]);
}

std::string pick(const Model& model, const Context& context,
                 const std::vector<std::string>& offered) {
  return offered[model.rank(context, offered, 1).order.at(0)];
}

TEST(Trainer, FindsAProductARatioAndAnAlignment) {
  const std::vector<std::pair<std::set<std::string>, std::function<bool(const Context&)>>> rules = {
      {{"m * n"}, [](const Context& c) { return c.number("m") * c.number("n") > 65536; }},
      {{"m / k", "k / m"}, [](const Context& c) { return c.number("m") > 2 * c.number("k"); }},
      {{"alignment(k)"}, [](const Context& c) { return std::fmod(c.number("k"), 4) == 0; }}};
  for (const auto& [names, rule] : rules) {
    const Model model = train(log_by_rule(600, 1, rule));
    EXPECT_THAT(names, Contains(most_important(model)));
    EXPECT_LT(evaluate(model, log_by_rule(600, 2, rule)).top_1, 0.015) << *names.begin();
  }
}

TEST(Trainer, PrefersLittleRegretToManyWins) {
  // "gamble" wins by a hair in two contexts of three, and fails in the others, by no rule.
  Log log =
      log_of(300, 1, {"gamble", "steady"}, [](const Context&, const std::string&) { return 1.01; });
  for (std::size_t i = 0; i < log.cases.size(); ++i) {
    log.cases[i].trials[0].feedback = i % 3 == 0 ? std::numeric_limits<double>::infinity() : 1;
  }
  const Model model = train(log);
  const Log fresh = log_by_size(100, 2);
  EXPECT_GE(std::ranges::count_if(fresh.cases,
                                  [&](const Log::Case& one) {
                                    return pick(model, fresh.context_of(one), log.choices) ==
                                           "steady";
                                  }),
            85);
}

TEST(Trainer, TheOrderOfTheLogChangesNothing) {
  const Log log = log_by_size();
  Log reversed = log;
  std::ranges::reverse(reversed.cases);
  std::ranges::reverse(reversed.choices);
  for (Log::Case& one : reversed.cases) {
    for (Log::Trial& trial : one.trials) trial.choice = 3 - trial.choice;
    std::ranges::reverse(one.trials);
  }
  EXPECT_TRUE(train(log).to_bytes() == train(reversed).to_bytes());
}

TEST(Trainer, LearnsFromManyCategories) {
  Log log{{"op", 0, {}, {{"kind", true}}}, {"a", "b", "c"}};
  for (std::uint32_t kind = 0; kind < 90; ++kind) {
    log.cases.push_back(
        {fmt::format("op{}", kind), {{kind % 3, 1}, {(kind + 1) % 3, 2}, {(kind + 2) % 3, 2}}});
  }
  EXPECT_EQ(evaluate(train(log), log).top_1, 0);
}

TEST(Trainer, CopesWithTheSmallestAndOddestLogs) {
  Log log{{"mm", 0, {}, {{"m"}}}, {"a", "b"}};
  EXPECT_THAT([&] { train(log); }, fails_with(ErrorCode::invalid_argument, "no context"));
  for (const char* m : {"1", "0", "-3", "inf", "-inf", "nan", "1e308", "5e-324", "0.5"}) {
    log.cases.push_back({m, {{0, 2.0 + static_cast<double>(log.cases.size())}, {1, 1}}});
    EXPECT_EQ(evaluate(train(log), log).top_1, 0) << m;
  }
}

TEST(Trainer, AnInfiniteFeatureVouchesOnlyForItself) {
  const Log log{{"mm", 0, {}, {{"cap"}}},
                {"a", "b"},
                {{"10", {{0, 1}, {1, 2}}}, {"20", {{0, 1}, {1, 2}}}, {"inf", {{0, 2}, {1, 1}}}}};
  const Model model = Model::from_bytes(train(log).to_bytes());
  const auto is_sure = [&](double cap) {
    return !model.rank(Context().add("cap", cap), log.choices, 1).doubt;
  };
  EXPECT_TRUE(is_sure(80));
  EXPECT_FALSE(is_sure(81));
  EXPECT_TRUE(is_sure(std::numeric_limits<double>::infinity()));
  EXPECT_FALSE(is_sure(-std::numeric_limits<double>::infinity()));
}

TEST(Trainer, ComputesDerivedFeaturesOnTheCallersThread) {
  const auto is_elsewhere = [caller = std::this_thread::get_id()](const Context&) {
    return std::this_thread::get_id() != caller;
  };
  const Model model = train(log_by_size(2100), {.derived = {{"elsewhere", is_elsewhere}}});
  EXPECT_THAT(model.data().inputs.back().codes, ElementsAre(Pair("False", 1)));
}

TEST(Evaluation, ScoresTheFirstTheFirstKAndTheBestSingleChoice) {
  const Model model = train(log_by_size());
  Log log{model.metadata(), {"slow", "small", "middle", "large"}};
  // The model ranks small, middle, large, slow in the first, and large, middle in the second.
  log.cases = {{"32,64,64,f16", {{0, 1}, {1, 4}, {2, 2}, {3, 9}}},
               {"2048,64,64,f16", {{0, 1.21}, {2, 3}, {3, 1}}}};
  const Evaluation result = evaluate(model, log, {.k = 2});
  EXPECT_EQ(result.contexts, 2);
  EXPECT_NEAR(result.top_1, 1, 1e-9);
  EXPECT_NEAR(result.top_k, std::sqrt(2) - 1, 1e-9);
  EXPECT_NEAR(result.worst, 3, 1e-9);
  EXPECT_EQ(result.single_choice, "slow");
  EXPECT_NEAR(result.single_choice_regret, 0.1, 1e-9);
}

TEST(Evaluation, CrossValidationHoldsContextsOut) {
  std::mt19937 random(1);
  const Log noise = log_of(200, 1, {"a", "b"}, [&](const Context&, const std::string&) {
    return 1 + static_cast<double>(random() % 100) / 100;
  });
  const Evaluation held_out = cross_validate(noise);
  EXPECT_EQ(held_out.contexts, 200);
  EXPECT_GT(held_out.top_1, 3 * evaluate(train(noise), noise).top_1);
  EXPECT_LT(cross_validate(log_by_size()).top_1, 0.02);
}

TEST(HeuristicModel, TheGoldenFileStillDecides) {
  const Model model = Model::load(PREHEAT_TESTS_DIR "/heuristic/golden/mm.model");
  const auto of_size = [](int m) {
    return Context().add("m", m).add_category("dtype", "f16").add("k", 64);
  };
  EXPECT_EQ(pick(model, of_size(20), {"large", "small"}), "small");
  EXPECT_EQ(pick(model, of_size(2000), {"small", "large"}), "large");
}

TEST(HeuristicModel, DamageIsRefused) {
  const std::string bytes(train(log_by_size(8)).to_bytes().view());
  EXPECT_EQ(Model::from_bytes(bytes).to_bytes().view(), bytes);
  for (std::size_t at = 0; at < bytes.size(); at += 1 + at / 8) {
    std::string flipped = bytes;
    flipped[at] ^= 1;
    EXPECT_THAT([&] { Model::from_bytes(flipped); }, Throws<Error>()) << at;
    EXPECT_THAT([&] { Model::from_bytes(bytes.substr(0, at)); }, Throws<Error>()) << at;
  }
}

TEST(HeuristicModel, IndicesThatLeadOutsideAreRefused) {
  const Model::Data good = train(log_by_size(20)).data();
  const std::vector<std::function<void(Forest&)>> faults = {
      [](Forest& f) { f.nodes[0].next = static_cast<std::uint32_t>(f.nodes.size() - 1); },
      [](Forest& f) { f.nodes[0].formula = 9999; },
      [](Forest& f) { f.formulas[0].terms[3] = 13; },
      [](Forest& f) { f.roots[0] = 1 << 30; },
      [](Forest& f) { f.leaves.pop_back(); },
      [](Forest& f) { f.base.pop_back(); },
      [](Forest& f) { f.depth = 1 << 30; }};
  for (const auto& fault : faults) {
    Model::Data data = good;
    fault(data.forest);
    EXPECT_THAT([&] { return Model(data); }, fails_with(ErrorCode::damaged));
  }
}

}  // namespace
}  // namespace preheat::heuristic
