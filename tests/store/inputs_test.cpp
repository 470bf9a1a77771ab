#include <random>
#include <set>
#include <thread>

#include <preheat/store/disk_cache.hpp>

#include "store/fixture.hpp"
#include "support/working_folder.hpp"

namespace preheat::testing {
namespace {

/// A compiler whose source `main` names the one header that it includes, from `first` or `second`.
class InputFiles : public WithCacheFolder {
 protected:
  InputFiles() {
    write_source("main", "a.h");
    write_source("second/a.h", "one");
  }

  static std::string text_in(const fs::path& path) { return std::string(read_file(path).view()); }

  static fs::path header_under(const fs::path& root) {
    const std::string name = text_in(root / "main");
    return exists(root / "first" / name) ? root / "first" / name : root / "second" / name;
  }

  std::string compile(ArtifactManager& with, const fs::path& root = "") {
    const Bytes code = with.get_or_compile(kernel, key, [&](Inputs& inputs) {
      ++compiles;
      inputs.add_file(root / "main");
      inputs.add_headers({header_under(root)}, {root / "first", root / "second"});
      return Bytes(text_in(header_under(root)));
    });
    return std::string(code.view());
  }

  std::string explanation() { return manager.explain(kernel, key).to_string(); }

  WorkingFolder checkout{scratch / "checkout"};
  ArtifactManager manager{config};
  Key key = KeyBuilder("kernel").add("flags", "-O2").build();
  int compiles = 0;
};

TEST_F(InputFiles, AChangedDeletedOrShadowingFileIsAMissThatNamesIt) {
  compile(manager);
  EXPECT_EQ(manager.get(kernel, key), bytes("one"));
  write_source("second/a.h", "two");
  EXPECT_EQ(explanation(), "kernel was cached, but second/a.h has changed");
  EXPECT_EQ(manager.get(kernel, key), std::nullopt);
  EXPECT_EQ(manager.get_latest_entry(kernel, key)->content, bytes("one"));
  EXPECT_EQ(compile(manager), "two");

  write_source("first/a.h", "three");
  EXPECT_EQ(explanation(), "kernel was cached, but first/a.h has appeared");
  EXPECT_EQ(compile(manager), "three");
  fs::remove("first/a.h");
  EXPECT_EQ(explanation(), "kernel was cached, but first/a.h is gone");
  EXPECT_EQ(compile(manager), "two");
  EXPECT_EQ(compiles, 3);
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(InputFiles, ARememberedDigestDoesNotHideAnEditOfTheSameSizeAndTime) {
  std::this_thread::sleep_for(std::chrono::milliseconds(2100));  // until digests are remembered
  compile(manager);
  const bool is_local = detail::File::open("main", detail::File::Access::read).is_local();
  ASSERT_EQ(file_size(dir / "preheat.digests") > 0, is_local);
  write_source("second/a.h", "two");
  EXPECT_EQ(compile(manager), "two");
}

TEST_F(InputFiles, RandomEditsNeverGiveAWrongHitAndNeverCompileOneStateTwice) {
  std::mt19937 random(2027);
  std::set<std::string> seen;
  write_source("second/b.h", "one");
  for (int step = 0; step < 150; ++step) {
    const std::string name = random() % 2 == 0 ? "a.h" : "b.h";
    switch (random() % 4) {
      case 0:
        write_source("main", name);
        break;
      case 1:
        fs::remove("first/" + name);
        break;
      default:
        write_source((random() % 2 == 0 ? "first/" : "second/") + name,
                     std::to_string(random() % 3));
    }
    seen.insert(header_under("").string() + text_in(header_under("")));
    ASSERT_EQ(compile(manager), text_in(header_under("")));
    ASSERT_EQ(compiles, seen.size());
  }
}

TEST_F(InputFiles, WhatChangesDuringTheCompileIsDeliveredButNotStored) {
  write_source("other.h", "other");
  fs::create_symlink("second/a.h", "link.h");
  const std::vector<std::function<void(Inputs&)>> compilers = {
      [](Inputs& inputs) { inputs.add_file("main"), write_source("main", "b.h"); },
      [](Inputs& inputs) { write_source("main", "a.h"), inputs.add_file("main"); },
      [](Inputs& inputs) { inputs.add_lookup("new.h"), write_source("new.h", ""); },
      [](Inputs& inputs) { inputs.add_file("new.h"), fs::remove("new.h"); },
      [](Inputs& inputs) {
        fs::remove("link.h"), fs::create_symlink("other.h", "link.h"), inputs.add_file("link.h");
      },
      [](Inputs& inputs) {
        fs::create_symlink("second", "current"), inputs.add_file("current/a.h");
      },
      [](Inputs& inputs) { inputs.add_file("misspelt.h"); },
      [](Inputs& inputs) { inputs.add_depfile("absent.d"); },
      [](Inputs& inputs) { inputs.add_file("/dev/null"); }};
  for (const auto& run : compilers) {
    EXPECT_EQ(manager.get_or_compile(kernel, key,
                                     [&](Inputs& inputs) { return run(inputs), bytes("code"); }),
              bytes("code"));
    EXPECT_FALSE(manager.contains(kernel, key));
  }
  ASSERT_THAT(warnings.lines(), SizeIs(compilers.size()));
  EXPECT_THAT(warnings.lines()[0], HasSubstr("main changed during the compile"));
}

TEST_F(InputFiles, AnEntryThatNamesNoInputsIsNotTrusted) {
  manager.put(kernel, key, bytes("stale"));
  EXPECT_EQ(compile(manager), "one");
}

TEST_F(InputFiles, ABundleServesEveryVariantThatItsProcessUsed) {
  compile(manager);
  write_source("second/a.h", "two");
  compile(manager);
  manager.save(scratch / "both");
  write_source("second/a.h", "one");
  ArtifactManager went_back(config);
  compile(went_back);
  went_back.save(scratch / "earlier");

  for (const char* bundle : {"both", "earlier"}) {
    ArtifactManager elsewhere({.dir = scratch / "elsewhere" / bundle});
    elsewhere.mount(scratch / bundle);
    EXPECT_EQ(compile(elsewhere), "one");
  }
  EXPECT_EQ(compiles, 2);
}

TEST_F(InputFiles, TheRemoteServesEachHostTheResultForItsOwnFiles) {
  const auto remote = std::make_shared<DiskCache>(DiskCacheOptions{.dir = scratch / "remote"});
  int hosts = 0;
  for (const char* text : {"one", "two", "one", "two"}) {
    write_source("second/a.h", text);
    ArtifactManager host({.dir = scratch / std::to_string(++hosts)});
    host.set_remote(remote);
    EXPECT_EQ(compile(host), text);
    host.flush_uploads();
    host.set_remote(nullptr);
    EXPECT_EQ(compile(host), text);
  }
  EXPECT_EQ(compiles, 2);
}

TEST_F(InputFiles, ACheckoutAtAnotherPathHitsOnlyWithTheSameFiles) {
  for (const bool is_absolute : {false, true}) {
    ArtifactManager own({.dir = scratch / (is_absolute ? "absolute" : "relative")});
    const auto compile_here = [&] { return compile(own, is_absolute ? fs::current_path() : ""); };
    compiles = 0;
    compile_here();
    const WorkingFolder copy(scratch / "copy");
    write_source("main", "a.h");
    write_source("second/a.h", "one");
    EXPECT_EQ(compile_here(), "one");
    EXPECT_EQ(compiles, 1);
    write_source("second/a.h", "edited");
    EXPECT_EQ(compile_here(), "edited");
  }
}

TEST_F(InputFiles, AFileThatIsGoneIsNotExcusedByItsTwinInAnotherCheckout) {
  const fs::path first = fs::current_path();
  write_source("first/a.h", "shadow");
  compile(manager, first);
  fs::copy(first, scratch / "copy", fs::copy_options::recursive);
  fs::remove("first/a.h");
  const WorkingFolder copy(scratch / "copy");
  EXPECT_EQ(compile(manager, first), "one");
}

TEST_F(InputFiles, RemovingAKeyRemovesItsEarlierResults) {
  compile(manager);
  write_source("second/a.h", "two");
  compile(manager);
  ASSERT_THAT(entry_files(), SizeIs(2));
  manager.remove(kernel, key);
  EXPECT_THAT(entry_files(), IsEmpty());
}

TEST_F(InputFiles, ADepfileIsReadHoweverItWasSaved) {
  write_source("with space#$.h", "");
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    write_source(
        "k.d",
        fmt::format(
            "\xEF\xBB\xBF# comment{0}{0}k.o k.d : main \\{0}\twith\\ space\\#$$.h  {0}main:{0}",
            end));
    const auto run = [&](Inputs& inputs) { return inputs.add_depfile("k.d"), bytes("code"); };
    manager.get_or_compile(kernel, end, run);
    EXPECT_TRUE(manager.get(kernel, end));
    write_source("with space#$.h", end);
    EXPECT_FALSE(manager.get(kernel, end));
  }
}

TEST_F(InputFiles, TheGoldenBundleKeepsItsInputs) {
  manager.load(PREHEAT_TESTS_DIR "/store/golden-inputs.preheat");
  EXPECT_EQ(compile(manager), "one");
  write_source("second/a.h", "two");
  EXPECT_EQ(compile(manager), "two");
  EXPECT_EQ(compiles, 0);
}

}  // namespace
}  // namespace preheat::testing
