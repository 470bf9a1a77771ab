#include <atomic>
#include <future>
#include <thread>

#include <preheat/core/host.hpp>
#include <preheat/preheat.h>

#include "store/fixture.hpp"
#include "support/child.hpp"

namespace preheat::testing {
namespace {

using namespace std::chrono_literals;

class Claims : public WithCacheFolder {
 protected:
  /// A claim from another thread, which has begun to wait when this returns.
  static std::future<Claim> waiter(ArtifactManager& of, ClaimOptions options = {}) {
    const SharedCount polls;
    options.is_cancelled = [polls] { return polls.add() < 0; };
    auto claim =
        std::async(std::launch::async, [&of, options] { return of.claim(kernel, "key", options); });
    EXPECT_TRUE(polls.reaches(1));
    return claim;
  }

  Claim from_another_thread(const ClaimOptions& options) {
    return std::async(std::launch::async, [&] { return manager.claim(kernel, "key", options); })
        .get();
  }

  ArtifactManager manager{config};
};

TEST_F(Claims, AWaiterGetsWhatIsCommittedAndIsToldHowLongItWaited) {
  Claim first = manager.claim(kernel, "key");
  EXPECT_EQ(first.status(), Claim::Status::granted);
  EXPECT_EQ(first.waited(), 0ns);
  auto second = waiter(manager);
  EXPECT_EQ(first.commit(bytes("code")), bytes("code"));
  const Claim hit = second.get();
  EXPECT_EQ(hit.hit(), bytes("code"));
  EXPECT_EQ(hit.tier(), Tier::local);
  EXPECT_GT(hit.waited(), 0ns);
  EXPECT_THROW(first.commit(bytes("again")), Error);
}

TEST_F(Claims, ACompileFunctionThatIgnoresItsArgumentsTracksNoInputs) {
  manager.put(kernel, "key", bytes("code"));
  EXPECT_EQ(manager.get_or_compile(kernel, "key", [](auto&&...) { return never_compiled(); }),
            bytes("code"));
}

TEST_F(Claims, AHitNamesItsTier) {
  manager.put(kernel, "key", bytes("code"));
  manager.save(scratch / "bundle");
  ArtifactManager other({.dir = scratch / "other"});
  other.mount(scratch / "bundle");
  EXPECT_EQ(other.claim(kernel, "key").tier(), Tier::bundles);
}

TEST_F(Claims, DroppingOneOnAnyThreadLetsAWaiterTakeOver) {
  Claim first = manager.claim(kernel, "key");
  auto second = waiter(manager);
  std::thread([moved = std::move(first)] {}).join();
  EXPECT_EQ(second.get().status(), Claim::Status::granted);
  EXPECT_EQ(manager.claim(kernel, "key").status(), Claim::Status::granted);
}

TEST_F(Claims, AWaitEndsAtItsDeadlineOrWhenCancelled) {
  const Claim held = manager.claim(kernel, "key");
  EXPECT_EQ(manager.try_claim(kernel, "key").status(), Claim::Status::busy);
  EXPECT_EQ(from_another_thread({.wait = 0ms}).status(), Claim::Status::busy);
  EXPECT_EQ(from_another_thread({.is_cancelled = [] { return true; }}).status(),
            Claim::Status::cancelled);
  Claim late = from_another_thread({.wait = 20ms});
  EXPECT_EQ(late.status(), Claim::Status::busy);
  EXPECT_GE(late.waited(), 20ms);
  late.commit(bytes("compiled anyway"));
  EXPECT_EQ(manager.get(kernel, "key"), bytes("compiled anyway"));
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(Claims, AFailureReachesThoseWhoWaitAndNobodyLater) {
  ArtifactManager other_process(config);
  Claim first = manager.claim(kernel, "key");
  std::array waiters = {waiter(manager), waiter(other_process)};
  first.fail("line 3: no such type");
  for (auto& each : waiters) {
    const Claim failed = each.get();
    EXPECT_EQ(failed.status(), Claim::Status::failed);
    EXPECT_EQ(failed.failure(), "line 3: no such type");
  }
  std::optional<Claim> next = manager.claim(kernel, "key");
  EXPECT_EQ(next->status(), Claim::Status::granted);
  auto last = waiter(other_process);
  next.reset();
  EXPECT_EQ(last.get().status(), Claim::Status::granted);
}

TEST_F(Claims, ThreadsShareAFailureWithNoFolderToWriteTo) {
  ArtifactManager reader({.dir = dir, .mode = Mode::read_only});
  Claim first = reader.claim(kernel, "key");
  auto second = waiter(reader);
  first.fail("no");
  EXPECT_EQ(second.get().failure(), "no");
}

TEST_F(Claims, AFailureIsNotSharedOnceItsHeaderIsMended) {
  overwrite(scratch / "header", "broken");
  Claim first = manager.claim(kernel, "key", {.tracks_inputs = true});
  first.inputs().add_file(scratch / "header");
  auto second = waiter(manager, {.tracks_inputs = true});
  overwrite(scratch / "header", "mended");
  first.fail("no");
  EXPECT_EQ(second.get().status(), Claim::Status::granted);
}

TEST_F(Claims, ACompileErrorIsThrownToWaitersWithoutACompile) {
  std::future<Claim> second;
  const auto broken = [&]() -> Bytes {
    second = waiter(manager);
    throw CompileError("syntax");
  };
  EXPECT_THROW(manager.get_or_compile(kernel, "key", broken), CompileError);
  EXPECT_EQ(second.get().failure(), "syntax");
}

TEST_F(Claims, AnObserverHearsOfEachHitMissStoreEvictionAndError) {
  using Kind = Event::Kind;
  ArtifactManager small({.dir = dir, .max_size = small_charge});
  std::vector<std::pair<Kind, std::string>> events;
  small.add_observer([&](const Event& event) {
    events.emplace_back(event.kind, event.key ? event.key->text() : "");
  });
  small.get_or_compile(kernel, "a", [] { return bytes("code"); });
  small.get_or_compile(kernel, "a", never_compiled);
  small.put(kernel, "b", bytes("code"));
  overwrite(entry_files().at(0), "damaged");
  small.get(kernel, "b");
  EXPECT_EQ(events, (decltype(events){{Kind::miss, "a"},
                                      {Kind::store, "a"},
                                      {Kind::hit, "a"},
                                      {Kind::eviction, ""},
                                      {Kind::store, "b"},
                                      {Kind::error, ""},
                                      {Kind::miss, "b"}}));
}

TEST_F(Claims, TheCApiMakesTheSameKeysAndSharesAManager) {
  overwrite(scratch / "model", "weights");
  const Key key = KeyBuilder("k")
                      .add("bytes", std::string_view("a\0b", 3))
                      .add_shown("text", "t")
                      .add("int", -7)
                      .add("real", 0.5)
                      .add("flag", true)
                      .add("host", Host::current())
                      .add_file("model", scratch / "model")
                      .build();
  manager.put(kernel, key, bytes("code"));

  preheat_key_builder* builder = preheat_key_builder_new("k");
  preheat_key_add_bytes(builder, "bytes", "a\0b", 3);
  preheat_key_add_shown(builder, "text", "t");
  preheat_key_add_int(builder, "int", -7);
  preheat_key_add_double(builder, "real", 0.5);
  preheat_key_add_bool(builder, "flag", 1);
  preheat_key_add_host(builder, "host");
  preheat_key_add_file(builder, "model", (scratch / "model").c_str());
  preheat_key* c_key = nullptr;
  ASSERT_EQ(preheat_key_build(builder, &c_key), PREHEAT_OK);
  EXPECT_EQ(preheat_key_text(c_key, nullptr), key.text());
  preheat_bytes* hit = nullptr;
  preheat_get(c_handle_of(manager), "inductor", c_key, &hit);
  EXPECT_NE(hit, nullptr);
  preheat_bytes_free(hit);
  preheat_key_free(c_key);
  preheat_key_builder_free(builder);
}

}  // namespace
}  // namespace preheat::testing
