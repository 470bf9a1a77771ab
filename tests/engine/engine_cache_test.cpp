#include <atomic>
#include <thread>

#include <gmock/gmock.h>

#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/detail/engine/metadata.hpp>

#include "samples.hpp"
#include "support/captured_log.hpp"
#include "support/matchers.hpp"
#include "support/scratch.hpp"

namespace preheat::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

Engine sample_engine(std::string bytes = "plan") {
  return {.bytes = std::move(bytes),
          .input_names = {"x", "y"},
          .output_names = {"out"},
          .weight_name_map = {{{"w0", "layer.weight"}}},
          .requires_output_allocator = true,
          .fields = {{"aliased_io", encode(std::pair(0, 1))}}};
}

/// `sample_engine`, as a cache returns it for `sample_request`.
Engine stored_engine() {
  Engine engine = sample_engine();
  engine.input_specs = sample_request().inputs;
  engine.settings = sample_request().settings;
  engine.weights = *sample_request().weights;
  return engine;
}

Bytes golden_metadata() { return read_file(PREHEAT_TESTS_DIR "/engine/golden-1.metadata"); }

class Engines : public ::testing::Test {
 protected:
  Scratch scratch;
  ArtifactManager manager{{.dir = scratch / "cache"}};
  EngineCache cache{manager};
  Graph graph = sample_graph();
  EngineRequest request = sample_request();
  std::atomic<int> builds = 0;
  std::function<Engine()> build = [this] {
    ++builds;
    return sample_engine();
  };
};

TEST_F(Engines, AKeyPastALimitIsRefusedBeforeTheBuild) {
  const auto get = [&] { cache.get_or_build(graph, request, build); };
  request.name.assign(limits::key_size - 65, 'n');  // A dash and 64 digits follow.
  get();
  request.name += 'n';
  EXPECT_THAT(get, fails_with(ErrorCode::limit_exceeded, "64"));
  request = sample_request();
  request.settings["table"] = std::string(limits::key_fields_size, 't');
  request.settings_shown.insert("table");
  EXPECT_THAT(get, fails_with(ErrorCode::limit_exceeded, "fields"));
  EXPECT_EQ(builds, 1);
}

TEST_F(Engines, AnotherProcessGetsAllThatWasInserted) {
  EXPECT_FALSE(cache.check(graph, request));
  EXPECT_TRUE(cache.insert(graph, request, sample_engine()));

  ArtifactManager later({.dir = scratch / "cache"});
  const auto hit = EngineCache(later).check(sample_graph({}, "renamed_"), request);
  ASSERT_TRUE(hit);
  EXPECT_TRUE(*hit == stored_engine());
  EXPECT_FALSE(hit->was_refitted);
  EXPECT_FALSE(cache.check(sample_graph({.swapped = true}), request));
}

struct RefitMode {
  bool refittable, refit_identical, stripped, can_refit;
  int builds;  ///< For weights a, a, b and a.
  int refits;
};

TEST_F(Engines, InEveryModeAnEngineHoldsTheWeightsThatWereAskedFor) {
  for (const RefitMode& mode : std::vector<RefitMode>{{false, false, false, true, 2, 0},
                                                      {true, false, false, true, 1, 1},
                                                      {true, false, false, false, 3, 0},
                                                      {true, false, true, true, 1, 4},
                                                      {false, true, false, true, 2, 0},
                                                      {true, true, true, true, 2, 4},
                                                      {false, false, true, true, 2, 4}}) {
    const CapturedLog log;
    request.name += '+';
    request.refittable = mode.refittable;
    request.refit_identical = mode.refit_identical;
    request.stripped = mode.stripped;
    builds = 0;
    int refits = 0;
    for (const std::string weights : {"a", "a", "b", "a"}) {
      request.weights = digest_of(weights);
      request.refit = [&](const Engine& /*engine*/) { return Bytes("plan with " + weights); };
      if (!mode.can_refit) request.refit = nullptr;
      const auto build_plan = [&] {
        ++builds;
        return sample_engine(mode.stripped ? "bare plan" : "plan with " + weights);
      };
      const auto loads = [&](const Engine& engine) {
        EXPECT_EQ(engine.bytes.view(), "plan with " + weights) << request.name;
        return true;
      };
      const CachedEngine engine = cache.get_or_build(graph, request, build_plan, loads);
      loads(engine);
      loads(cache.check(graph, request).value());
      EXPECT_EQ(engine.weights, request.weights);
      refits += engine.was_refitted ? 1 : 0;
    }
    EXPECT_EQ(builds, mode.builds) << request.name;
    EXPECT_EQ(refits, mode.refits) << request.name;
    EXPECT_EQ(log.lines().empty(), mode.can_refit);
  }
}

TEST_F(Engines, AStrippedOneIsNeverServedWithoutItsWeights) {
  request.stripped = true;
  EXPECT_TRUE(cache.insert(graph, request, sample_engine()));
  const auto refused = fails_with(ErrorCode::invalid_argument, "refit function");
  EXPECT_THAT([&] { cache.check(graph, request); }, refused);
  EXPECT_THAT([&] { cache.get_or_build(graph, request, build); }, refused);
  request.stripped = false;
  EXPECT_FALSE(cache.check(graph, request));
}

TEST_F(Engines, TextSettingsAreStoredOnlyAsDigestsUnlessShown) {
  request.settings = {{"licence", "hidden-1"},
                      {"plugins", std::vector<std::string>{"hidden-2"}},
                      {"log_url", "hidden-3"},
                      {"mode", "visible"}};
  request.settings_without_effect = {"log_url"};
  cache.insert(graph, request, sample_engine());
  const Bytes stored = manager.serialize({.level = 0}).blob;
  EXPECT_EQ(stored.view().find("hidden"), std::string::npos);
  EXPECT_NE(stored.view().find("visible"), std::string::npos);
  EXPECT_TRUE(cache.check(graph, request));
  request.settings["licence"] = "other";
  EXPECT_EQ(manager.explain(ArtifactType::engine, *engine_key(graph, request)).to_string(),
            "model was cached with another setting.licence");
}

TEST_F(Engines, OneThatIsPackedByHandAndIsNotRefittableNeedsNoRefit) {
  manager.put_entry(ArtifactType::engine,
                    EngineCache::pack(*engine_key(graph, request), sample_engine()));
  EXPECT_FALSE(cache.check(graph, request).value().was_refitted);
}

TEST_F(Engines, OneOfManyThreadsBuilds) {
  {
    std::vector<std::jthread> threads(8);
    for (auto& thread : threads) {
      thread = std::jthread(
          [&] { EXPECT_TRUE(cache.get_or_build(graph, request, build) == stored_engine()); });
    }
  }
  EXPECT_EQ(builds, 1);
}

TEST_F(Engines, AFailedBuildStoresNothing) {
  const auto fail = []() -> Engine { throw std::logic_error("out of workspace"); };
  EXPECT_THROW(cache.get_or_build(graph, request, fail), std::logic_error);
  EXPECT_FALSE(cache.check(graph, request));
}

TEST_F(Engines, AHitThatTheRuntimeRefusesIsBuiltAgain) {
  cache.insert(graph, request, sample_engine("stale"));
  const auto loads = [](const Engine& engine) { return engine.bytes.view() != "stale"; };
  EXPECT_FALSE(cache.check(graph, request, loads));
  EXPECT_EQ(cache.get_or_build(graph, request, build, loads).bytes.view(), "plan");
  EXPECT_EQ(cache.check(graph, request).value().bytes.view(), "plan");
}

TEST_F(Engines, AnEntryThatIsNoEngineIsAMissAndIsReplaced) {
  manager.put(ArtifactType::engine, *engine_key(graph, request), Bytes::copy_of("bare bytes"));
  const CapturedLog log;
  EXPECT_FALSE(cache.check(graph, request));
  EXPECT_THAT(log.lines(), Contains(HasSubstr("not written by an EngineCache")));
  cache.get_or_build(graph, request, build);
  EXPECT_TRUE(cache.check(graph, request));
}

TEST_F(Engines, AnUncacheableGraphIsBuiltEveryTimeWithAWarning) {
  graph.add({.name = "call", .target = "apply", .args = {Value::opaque("Closure")}});
  const CapturedLog log;
  EXPECT_FALSE(cache.insert(graph, request, sample_engine()));
  EXPECT_FALSE(cache.check(graph, request));
  EXPECT_TRUE(cache.get_or_build(graph, request, build) == stored_engine());
  cache.get_or_build(graph, request, build);
  EXPECT_EQ(builds, 2);
  EXPECT_TRUE(manager.list(ArtifactType::engine).empty());
  EXPECT_THAT(log.lines(), Contains(HasSubstr("Closure")));
}

TEST_F(Engines, TravelInBundles) {
  cache.insert(graph, request, sample_engine());
  manager.save(scratch / "engines.preheat");

  ArtifactManager loading({.dir = scratch / "loading"});
  loading.load(scratch / "engines.preheat");
  EXPECT_TRUE(EngineCache(loading).check(graph, request).value() == stored_engine());

  ArtifactManager mounting({.dir = scratch / "mounting"});
  mounting.mount(scratch / "engines.preheat");
  EXPECT_TRUE(EngineCache(mounting).check(graph, request).value() == stored_engine());
}

TEST_F(Engines, TheLeastRecentlyUsedIsEvicted) {
  ArtifactManager bounded({.dir = scratch / "bounded", .max_size = 250'000});
  EngineCache small(bounded);
  const auto variant = [](int factor) { return sample_graph({.factor = factor}); };
  const Engine engine = sample_engine(random_bytes(100'000));
  small.insert(variant(1), request, engine);
  small.insert(variant(2), request, engine);
  small.check(variant(1), request);
  small.insert(variant(3), request, engine);
  EXPECT_TRUE(small.check(variant(1), request));
  EXPECT_FALSE(small.check(variant(2), request));
}

TEST_F(Engines, TheManagerExplainsTheirMisses) {
  cache.insert(graph, request, sample_engine());
  request.compiler_version = "10.4";
  EXPECT_EQ(manager.explain(ArtifactType::engine, *engine_key(graph, request)).to_string(),
            "model was cached with compiler_version=10.3, not 10.4");
}

TEST(EngineFormat, PackingCopiesNoneOfTheEnginesBytes) {
  const Engine engine = stored_engine();
  const Entry entry = EngineCache::pack("key", engine);
  EXPECT_EQ(entry.content.data(), engine.bytes.data());
  EXPECT_EQ(EngineCache::unpack(entry).bytes.data(), engine.bytes.data());
}

TEST(EngineFormat, IsAsInTheGoldenFile) {
  const Entry golden{"key", Bytes::copy_of("plan"), golden_metadata()};
  EXPECT_TRUE(EngineCache::unpack(golden) == stored_engine());
  EXPECT_EQ(EngineCache::pack("key", stored_engine()).metadata, golden.metadata);
}

TEST(EngineFormat, Version0StillOpens) {
  Engine expected = stored_engine();
  expected.fields.clear();
  const Bytes metadata = read_file(PREHEAT_TESTS_DIR "/engine/golden.metadata");
  EXPECT_TRUE(EngineCache::unpack({"key", Bytes::copy_of("plan"), metadata}) == expected);
}

TEST(EngineFormat, MetadataThatIsCutShortIsRefused) {
  const Bytes whole = golden_metadata();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(EngineCache::unpack({"key", {}, whole.slice(0, size)}), Error) << size;
  }
}

/// The metadata of a release that has one more field.
struct LaterMetadata : detail::EngineMetadata {
  int profile_count = 1;

  template <class Archive>
  void serialize(Archive& archive, unsigned version) {
    EngineMetadata::serialize(archive, version);
    if (version >= 2) archive & profile_count;
  }
};

}  // namespace
}  // namespace preheat::testing

BOOST_CLASS_VERSION(preheat::testing::LaterMetadata, 2)

namespace preheat::testing {

TEST(EngineFormat, AFieldCanBeAddedWithoutLosingOldEntries) {
  const Bytes golden = golden_metadata();
  const auto later = decode<LaterMetadata>(golden.slice(8));
  EXPECT_EQ(later.engine.input_names, stored_engine().input_names);
  EXPECT_EQ(later.profile_count, 1);

  const Entry newer{"key", {}, std::string(golden.view().substr(0, 8)) + encode(later)};
  EXPECT_THAT([&] { EngineCache::unpack(newer); }, fails_with(ErrorCode::unsupported_version));
}

}  // namespace preheat::testing
