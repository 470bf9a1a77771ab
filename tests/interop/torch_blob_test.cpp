#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <preheat/core/file.hpp>
#include <preheat/interop/torch_blob.hpp>

#include "support/matchers.hpp"

namespace preheat::testing {
namespace {

using ::testing::ElementsAre;

Bytes golden_blob() { return read_file(PREHEAT_TESTS_DIR "/interop/golden/torch-2.13.bin"); }

TEST(TorchBlob, ReadsBothSavesOfARealPyTorchProcess) {
  EXPECT_THAT(read_torch_blob(golden_blob()),
              ElementsAre(TorchArtifact{ArtifactType::inductor, "first", std::string("one")},
                          TorchArtifact{ArtifactType::aot, "clé", std::string("two")},
                          TorchArtifact{ArtifactType::inductor, "second", std::string("three")}));
}

TEST(TorchBlob, EveryCutAndEveryFlippedByteIsRefused) {
  const Bytes whole = golden_blob();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string flipped(whole.view());
    flipped[at] = static_cast<char>(~flipped[at]);
    EXPECT_THROW(read_torch_blob(flipped), Error) << at;
    EXPECT_THROW(read_torch_blob(whole.slice(0, at)), Error) << at;
  }
}

TEST(TorchBlob, WhatWouldMakePyTorchRefuseTheWholeBlobIsNotWritten) {
  EXPECT_THAT([] { write_torch_blob({{ArtifactType::engine, "key"}}); },
              fails_with(ErrorCode::invalid_argument, "engine"));
  EXPECT_THAT([] { write_torch_blob({{ArtifactType::pgo, "not UTF-8: \xff"}}); },
              fails_with(ErrorCode::invalid_argument, "pgo"));
}

RC_GTEST_PROP(TorchBlob, WhatIsWrittenIsReadBack, (const std::vector<std::string>& contents)) {
  std::vector<TorchArtifact> artifacts;
  artifacts.reserve(contents.size());
  for (const std::string& content : contents) {
    artifacts.push_back({ArtifactType::aot, std::string(content.size(), '='), content});
  }
  const bool same = read_torch_blob(write_torch_blob(artifacts)) == artifacts;
  RC_ASSERT(same);
}

}  // namespace
}  // namespace preheat::testing
