#include <functional>
#include <set>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "samples.hpp"
#include "support/matchers.hpp"

namespace preheat::testing {
namespace {

using ::testing::ElementsAre;

Key key_of(const EngineRequest& request, const Meaning& meaning = {}) {
  return engine_key(sample_graph(meaning), request).value();
}

struct Build {
  EngineRequest request = sample_request();
  Meaning meaning{};

  Key key() const { return key_of(request, meaning); }
  ShapeRange& range() { return std::get<ShapeRange>(request.inputs[1].shape); }
  template <class T>
  T& setting(const char* name) {
    return std::get<T>(request.settings.at(name));
  }
};

/// One change of meaning, by a positive amount, and the field that must account for it.
struct Change {
  const char* field;
  void (*apply)(Build&, int);
};

constexpr Change changes[] = {
    {"graph", [](Build& b, int) { b.meaning.swapped = !b.meaning.swapped; }},
    {"graph", [](Build& b, int n) { b.meaning.factor += n; }},
    {"graph", [](Build& b, int n) { b.meaning.axis += n; }},
    {"input.0", [](Build& b, int n) { std::get<Shape>(b.request.inputs[0].shape)[1] += n; }},
    {"input.0", [](Build& b, int n) { std::get<Shape>(b.request.inputs[0].shape).push_back(n); }},
    {"input.0", [](Build& b, int n) { b.request.inputs[0].dtype += std::to_string(n); }},
    {"input.1", [](Build& b, int n) { b.request.inputs[1].layout += std::to_string(n); }},
    {"input.1", [](Build& b, int) { b.range().min[0] ^= 1; }},
    {"input.1", [](Build& b, int) { b.range().opt[0] ^= 1; }},
    {"input.1", [](Build& b, int n) { b.range().max[0] += n; }},
    {"setting.workspace", [](Build& b, int n) { b.setting<std::int64_t>("workspace") += n; }},
    {"setting.sparse", [](Build& b, int) { b.setting<bool>("sparse") ^= true; }},
    {"setting.tolerance", [](Build& b, int n) { b.setting<double>("tolerance") += 1e-9 * n; }},
    {"setting.mode", [](Build& b, int) { b.setting<std::string>("mode") += ' '; }},
    {"setting.precisions",
     [](Build& b, int) { b.setting<std::vector<std::string>>("precisions").emplace_back(); }},
    {"compiler", [](Build& b, int) { b.request.compiler += '+'; }},
    {"compiler_version", [](Build& b, int) { b.request.compiler_version += ".1"; }},
    {"device", [](Build& b, int) { b.request.device->name += '0'; }},
    {"device", [](Build& b, int n) { b.request.device->compute_capability += n; }},
    {"device", [](Build& b, int n) { b.request.device->shared_memory_per_block += n; }},
    {"device", [](Build& b, int n) { b.request.device->sm_count += n; }},
    {"device", [](Build& b, int n) { b.request.device->driver_version += n; }},
    {"platform", [](Build& b, int) { b.request.host->architecture += '2'; }},
    {"weights", [](Build& b, int n) { b.request.weights = digest_of(b.request.weights, n); }},
};

Build arbitrary_build() {
  Build build;
  for (const Change& change : changes) {
    if (*rc::gen::arbitrary<bool>()) change.apply(build, *rc::gen::inRange(1, 1000));
  }
  return build;
}

RC_GTEST_PROP(EngineKey, AnyOneChangeOfMeaningChangesTheKeyAndOneField, ()) {
  const Build before = arbitrary_build();
  const Key key = before.key();
  for (const Change& change : changes) {
    Build after = before;
    change.apply(after, *rc::gen::inRange(1, 1000));
    RC_ASSERT(after.key().text() != key.text());
    const auto differing = differences(key, after.key());
    RC_ASSERT(differing.size() == 1U);
    RC_ASSERT(differing[0].name == change.field);
  }
}

RC_GTEST_PROP(EngineKey, RenamingNodesNeverChangesIt, (const std::string& prefix)) {
  const Build build = arbitrary_build();
  RC_ASSERT(engine_key(sample_graph(build.meaning, prefix), build.request)->text() ==
            build.key().text());
}

TEST(EngineKey, IsTheSameInEveryProcessAndRelease) {
  EXPECT_EQ(key_of(sample_request()).text(),
            "model-f721b40f169a4bc1f3054f3e3ad16cd7258dc8cfc63c76d3427041ee6b614e5f");
}

TEST(EngineKey, CoversTheOrderAndNumberOfInputsAndWhetherTheyAreDynamic) {
  const InputSpec fixed{Shape{8}};
  const InputSpec ranged{ShapeRange{{8}, {8}, {8}}};
  std::set<std::string> keys;
  EngineRequest request = sample_request();
  for (const auto& inputs : std::vector<std::vector<InputSpec>>{
           {}, {fixed}, {ranged}, {fixed, fixed}, {fixed, ranged}, {ranged, fixed}}) {
    request.inputs = inputs;
    EXPECT_TRUE(keys.insert(key_of(request).text()).second);
  }
}

TEST(EngineKey, EverySettingCountsUnlessItIsNamedAsHavingNoEffect) {
  EngineRequest request = sample_request();
  std::set<std::string> keys = {key_of(request).text()};
  for (const EngineSetting& value : std::vector<EngineSetting>{true, 1, 1.0, "1"}) {
    request.settings["verbose"] = value;
    EXPECT_TRUE(keys.insert(key_of(request).text()).second);
  }
  request.settings_without_effect = {"verbose"};
  EXPECT_EQ(key_of(request), key_of(sample_request()));
}

TEST(EngineKey, LeavesOutTheWeightsOnlyOfARefittableEngine) {
  EngineRequest request = sample_request();
  request.refittable = true;
  const Key refittable = key_of(request);
  EXPECT_NE(refittable, key_of(sample_request()));
  request.weights = sha256("other weights");
  EXPECT_EQ(key_of(request), refittable);
}

TEST(EngineKey, CoversTheCpuUnlessTheEngineHasNoCodeForIt) {
  const auto covers_cpu = [](const Device& device, bool has_cpu_code) {
    EngineRequest request = sample_request();
    request.device = device;
    request.has_cpu_code = has_cpu_code;
    EngineRequest wider = request;
    wider.host->cpu_features.emplace_back("avx512f");
    return key_of(request) != key_of(wider);
  };
  const bool by_default = EngineRequest().has_cpu_code;
  EXPECT_TRUE(covers_cpu(*sample_request().device, by_default));
  EXPECT_TRUE(covers_cpu({.name = "Gaudi 3"}, by_default));
  EXPECT_TRUE(covers_cpu({}, false));
  EXPECT_FALSE(covers_cpu(*sample_request().device, false));
}

TEST(EngineKey, AModelMayBeADigestButNeverEmpty) {
  const auto key = [](const EngineSource& model) {
    return engine_key(model, sample_request()).value();
  };
  EXPECT_EQ(key(digest_of("one.onnx")), key(digest_of("one.onnx")));
  EXPECT_NE(key(digest_of("one.onnx")), key(digest_of("two.onnx")));
  const auto refused = fails_with(ErrorCode::invalid_argument, "is empty");
  EXPECT_THAT([&] { key(Graph()); }, refused);
  EXPECT_THAT([&] { key(Digest()); }, refused);
  EXPECT_THAT([&] { key(digest_of(Bytes())); }, refused);
}

TEST(EngineKey, IsForThisMachineByDefault) {
  EngineRequest unnamed = sample_request();
  unnamed.device.reset();
  unnamed.host.reset();
  EngineRequest named = unnamed;
  named.device = Device::current();
  named.host = Host::current();
  EXPECT_EQ(key_of(unnamed), key_of(named));
}

TEST(EngineKey, ExplainsAMissInTheRequestsOwnTerms) {
  Build wanted;
  wanted.range().max[0] = 64;
  wanted.request.settings["workspace"] = 2048;
  std::vector<std::string> reasons;
  for (const auto& difference : differences(Build().key(), wanted.key())) {
    reasons.push_back(difference.to_string());
  }
  EXPECT_THAT(reasons, ElementsAre("input.1=float16[1..8..32,3] contiguous, not "
                                   "float16[1..8..64,3] contiguous",
                                   "setting.workspace=1024, not 2048"));
}

TEST(EngineKey, RefusesARequestThatCouldLie) {
  const auto expect_refusal = [](const char* words, void (*spoil)(Build&)) {
    Build build;
    spoil(build);
    EXPECT_THAT([&] { build.key(); }, fails_with(ErrorCode::invalid_argument, words));
  };
  expect_refusal("weights", [](Build& b) { b.request.weights.reset(); });
  expect_refusal("weights", [](Build& b) {
    b.request.weights.reset();
    b.request.refittable = true;
  });
  expect_refusal("compiler", [](Build& b) { b.request.compiler.clear(); });
  expect_refusal("compiler_version", [](Build& b) { b.request.compiler_version.clear(); });
  expect_refusal("input 0 has a negative", [](Build& b) { b.request.inputs[0] = {Shape{-1}}; });
  expect_refusal("input 1 has min, opt and max", [](Build& b) { b.range().opt.pop_back(); });
  expect_refusal("input 1 needs min <= opt", [](Build& b) { b.range().opt[0] = 33; });
}

}  // namespace
}  // namespace preheat::testing
