#include <atomic>
#include <cerrno>
#include <filesystem>
#include <map>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <preheat/interop/pack.hpp>
#include <preheat/interop/unpack.hpp>
#include <preheat/interop/warm_caches.hpp>

#include "support/captured_log.hpp"
#include "support/matchers.hpp"
#include "support/scratch.hpp"

namespace preheat::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSubsetOf;
using Tree = std::map<std::string, std::string>;

void plant(const fs::path& root, const Tree& tree) {
  fs::create_directories(root);
  for (const auto& [path, content] : tree) {
    fs::create_directories((root / path).parent_path());
    write_file(root / path, content);
  }
}

Tree tree_at(const fs::path& root) {
  Tree tree;
  if (!exists(root)) return tree;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (entry.is_directory()) continue;
    tree[entry.path().lexically_relative(root)] = read_file(entry.path()).view();
  }
  return tree;
}

HostClass server_class() {
  return {.host = {"x86_64", {"avx2", "avx512f"}, "Linux", "glibc 2.36"}};
}

/// Fails the file operation that comes after `operations_left` others, and all after it.
std::atomic<int> operations_left = 0;
int fail_in_the_end(std::string_view /*operation*/) { return operations_left-- > 0 ? 0 : ENOSPC; }

class Folders : public ::testing::Test {
 protected:
  Bundle packed(const Tree& tree, const PackOptions& options = {}) {
    plant(scratch / "in", tree);
    pack(scratch / "in", bundle, options);
    return {bundle, Trust()};
  }

  Scratch scratch;
  std::string bundle = scratch / "bundle";
  fs::path out = scratch / "out";
};

TEST_F(Folders, AHostThatDiffersInAnyWayGetsNoNativeCodeAndIsToldWhy) {
  const Bundle made = packed({{"kernel.so", "code"}}, {.host_class = server_class()});
  const auto expect_refusal = [&](auto Host::* part, auto value, const std::string& words) {
    HostClass other = server_class();
    other.host.*part = std::move(value);
    const CapturedLog log;
    EXPECT_TRUE(unpack(made, out, {.host_class = other}).for_other_hosts);
    EXPECT_THAT(log.lines(), ElementsAre(HasSubstr(words)));
  };
  using Features = std::vector<std::string>;

  expect_refusal(&Host::cpu_features, Features{"avx2"}, "this CPU lacks avx512f");
  expect_refusal(&Host::cpu_features, Features{"amx", "avx2", "avx512f"}, "this CPU also has amx");
  expect_refusal(&Host::libc, "glibc 2.39", R"("glibc 2.39" here, not "glibc 2.36")");
  expect_refusal(&Host::architecture, "aarch64", "aarch64");

  EXPECT_FALSE(exists(out));
  EXPECT_EQ(unpack(made, out, {.host_class = server_class()}).files.count, 1);
}

TEST_F(Folders, NoNameInABundleLeadsOutOfTheFolder) {
  const std::string absolute = scratch / "escaped";
  for (const std::string& path :
       {std::string("../escaped"), std::string("a/../../escaped"), absolute, std::string(".."),
        std::string("a/"), std::string(), std::string("a\0b", 3), std::string(5000, 'a')}) {
    const Key key = "any/" + path;
    const auto read = [&] { return Entry{.key = key}; };
    save_bundle(bundle,
                {{.type = ArtifactType("packed_file"), .key = key, .size = 0, .read = read}});

    EXPECT_THAT([&] { unpack(Bundle(bundle, Trust()), out); },
                fails_with(ErrorCode::damaged, "not a path inside a folder"));
    EXPECT_EQ(tree_at(scratch.path()).size(), 1);
  }
}

TEST_F(Folders, AFailureAtAnyStepLeavesWholeFilesAndNoGroupWithoutItsKernel) {
  const Tree tree = {{"K/__grp__k.json", R"({"child_paths":{}})"},
                     {"K/k.cubin", "cubin"},
                     {"K/k.ptx", "ptx"},
                     {"K/stays", "1"}};
  const Bundle made = packed(tree);
  Tree written;
  int steps = 0;
  for (; written != tree; ++steps) {
    ASSERT_LT(steps, 200);
    fs::remove_all(out);
    plant(out, {{"K/stays", "1"}});
    operations_left = steps;
    detail::set_fault_injector(fail_in_the_end);
    const bool failed = ::testing::Matches(::testing::Throws<Error>())([&] { unpack(made, out); });
    detail::set_fault_injector(nullptr);

    written = tree_at(out);
    EXPECT_THAT(written, IsSubsetOf(tree));
    EXPECT_EQ(failed, written != tree);
    EXPECT_EQ(written.contains("K/__grp__k.json"), written == tree) << steps;
  }
  EXPECT_GT(steps, 6);
}

/// Puts a link in the place of the folder `swapped`, after `operations_left` file operations.
fs::path swapped;
int swap_in_a_link(std::string_view /*operation*/) {
  if (operations_left-- != 0) return 0;
  fs::rename(swapped, swapped.parent_path() / "moved");
  fs::create_directory_symlink(swapped.parent_path().parent_path() / "outside", swapped);
  return 0;
}

TEST_F(Folders, ALinkThatAppearsAtAnyStepLeadsNoWriteOut) {
  const Bundle made = packed({{"a/b/file", "1"}, {"a/other", "2"}});
  swapped = out / "a";
  plant(scratch / "outside", {{"b/stays", "0"}});
  for (int steps = 0; steps == 0 || operations_left < 0; ++steps) {
    fs::remove_all(out);
    plant(out, {{"a/b/stays", "0"}});
    operations_left = steps;
    detail::set_fault_injector(swap_in_a_link);
    ::testing::Matches(::testing::Throws<Error>())([&] { unpack(made, out); });
    detail::set_fault_injector(nullptr);

    ASSERT_EQ(tree_at(scratch / "outside"), (Tree{{"b/stays", "0"}})) << steps;
  }
}

TEST_F(Folders, ALauncherFillsCachesAndUpdatesTheirBundle) {
  const ScopedVariable cache("PREHEAT_DIR", scratch / "cache");
  const auto triton_folder = [](const WarmCaches& caches) {
    return caches.environment().at("TRITON_CACHE_DIR");
  };
  WarmCaches first(bundle, {}, Trust());
  EXPECT_TRUE(first.bundle_is_absent());
  EXPECT_THAT([&] { first.fill(); }, fails_with(ErrorCode::not_found, bundle));
  plant(triton_folder(first), {{"K/k.cubin", "cubin"}});
  EXPECT_EQ(first.update().count, 1);

  WarmCaches second(bundle, {}, Trust());
  EXPECT_THAT(tree_at(triton_folder(second)), IsEmpty());
  EXPECT_EQ(second.fill().files.count, 1);
  EXPECT_EQ(tree_at(triton_folder(second)).at("K/k.cubin"), "cubin");
  EXPECT_EQ(second.update().count, 0);
}

RC_GTEST_FIXTURE_PROP(Folders, AnySeriesOfUpdatesLeavesTheLastVersionOfEachUnit, ()) {
  const ScopedVariable cache("PREHEAT_DIR", scratch / "cache");
  // Sizes around those of a block, so that updates drop, keep and split blocks.
  const auto sizes = rc::gen::element(0, 100, 1 << 20, 3 << 20, 5 << 20);
  Tree expected;
  for (int updates = *rc::gen::inRange(1, 4); updates > 0; --updates) {
    WarmCaches caches(bundle, {}, Trust());
    Tree changed;
    for (const int unit : *rc::gen::container<std::vector<int>>(2, rc::gen::inRange(0, 4))) {
      changed[fmt::format("{}/k", unit)] = std::string(*sizes, *rc::gen::element('a', 'b'));
    }
    plant(caches.environment().at("TRITON_CACHE_DIR"), changed);
    caches.update({.level = 1});
    changed.merge(expected);
    expected = changed;
  }
  unpack(Bundle(bundle, Trust()), out);
  RC_ASSERT(tree_at(out / "triton") == expected);
}

TEST(HostClasses, FeaturesThatKernelsHideMakeNoOtherClass) {
  const auto class_of = [](const char* architecture, std::vector<std::string> features) {
    return HostClass::of({architecture, std::move(features), "Linux", "glibc 2.36"}, {});
  };
  EXPECT_EQ(class_of("x86_64", {"avx2", "rdrand", "rdseed"}), class_of("x86_64", {"avx2"}));
  EXPECT_EQ(class_of("aarch64", {"hwcap=100000fb"}), class_of("aarch64", {"hwcap=fb"}));  // ssbs
  EXPECT_NE(class_of("aarch64", {"hwcap=4000fb"}), class_of("aarch64", {"hwcap=fb"}));    // sve
}

TEST_F(Folders, TheGoldenBundleStillUnpacks) {
  const Bundle golden(PREHEAT_TESTS_DIR "/interop/golden/folder.preheat", Trust());

  unpack(golden, out, {.host_class = server_class()});

  const std::string group =
      fmt::format(R"({{"child_paths":{{"k.cubin":"{}/K/k.cubin"}}}})", canonical(out).string());
  EXPECT_EQ(tree_at(out),
            (Tree{{"K/__grp__k.json", group}, {"K/k.cubin", "cubin"}, {"L/launcher.so", "code"}}));
  EXPECT_EQ(host_classes(golden).at(server_class().id()).host_class, server_class());
  EXPECT_NE(status(out / "L/launcher.so").permissions() & fs::perms::owner_exec, fs::perms::none);
}

RC_GTEST_FIXTURE_PROP(Folders, AnyTreeComesBack, (const Tree& seeds)) {
  Tree tree;
  for (const auto& [seed, content] : seeds) {
    std::string name = seed;
    std::erase_if(name, [](char c) { return c == '/' || c == '\0'; });
    tree[fmt::format("{}_{}_", name.size() % 2 == 0 ? "" : "a/b/", name)] = content;
  }
  unpack(packed(tree), out);
  RC_ASSERT(tree_at(out) == tree);
}

}  // namespace
}  // namespace preheat::testing
