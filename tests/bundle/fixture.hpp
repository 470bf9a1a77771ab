#pragma once

#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <preheat/artifact_manager.hpp>
#include <preheat/bundle/reader.hpp>
#include <preheat/bundle/writer.hpp>
#include <preheat/core/file.hpp>

#include "support/matchers.hpp"
#include "support/scratch.hpp"

namespace preheat::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

inline BundleItem item_of(ArtifactType type, const Entry& entry) {
  return {type, entry.key, entry.content.size(), [entry] { return entry; }};
}

inline BundleItem profile(const Key& key, std::string content) {
  return item_of(ArtifactType::pgo, {key, std::move(content)});
}

class WithBundle : public ::testing::Test {
 protected:
  /// Expects loading the blob to be refused, with nothing written.
  void expect_refused(const std::string& blob, ErrorCode code, const std::string& words) {
    write_file(path, blob);
    ArtifactManager manager(config);
    EXPECT_THAT([&] { manager.deserialize(blob); }, fails_with(code, words));
    EXPECT_THAT([&] { manager.load(path); }, fails_with(code, words));
    EXPECT_FALSE(std::filesystem::exists(*config.dir));
  }

  Scratch scratch;
  std::string path = scratch / "model.preheat";
  Config config{.dir = scratch / "cache"};
};

}  // namespace preheat::testing
