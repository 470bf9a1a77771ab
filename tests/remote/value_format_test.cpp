#include "remote/value_format.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <preheat/detail/core/file.hpp>
#include <preheat/detail/store/entry_format.hpp>

#include "support/matchers.hpp"

namespace preheat::testing {
namespace {

using detail::decode_value;
using detail::encode_value;

Bytes golden_value() { return read_file(PREHEAT_TESTS_DIR "/remote/golden/version_1.value"); }

TEST(RemoteValue, TheGoldenFileOpens) {
  const Entry entry = decode_value(golden_value(), ArtifactType::aot, "golden");
  EXPECT_EQ(entry.content.view(), std::string(1000, 'x'));
  EXPECT_LT(golden_value().size(), 200);
}

TEST(RemoteValue, AnyContentComesBackAligned) {
  EXPECT_TRUE(rc::check([](const std::string& piece, std::uint8_t repeats) {
    std::string content;
    for (int i = 0; i < repeats % 8; ++i) content += piece;
    const Bytes value = encode_value(ArtifactType::aot, {"key", content, piece});
    const Entry entry = decode_value(value, ArtifactType::aot, "key");
    RC_ASSERT(entry.content.view() == content && entry.metadata.view() == piece);
    RC_ASSERT(reinterpret_cast<std::uintptr_t>(entry.content.data()) % Bytes::alignment == 0U);
  }));
}

TEST(RemoteValue, NoCutOrChangedByteGivesOtherContent) {
  const Bytes value = golden_value();
  const auto content_of = [](const Bytes& bytes) -> std::optional<Bytes> {
    try {
      return decode_value(bytes, ArtifactType::aot, "golden").content;
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  for (std::size_t at = 0; at < value.size(); ++at) {
    EXPECT_FALSE(content_of(value.slice(0, at)));
    std::string changed(value.view());
    changed[at] ^= 0x10;
    // A frame has bits that change nothing.
    EXPECT_THAT(content_of(changed), ::testing::AnyOf(std::nullopt, content_of(value)));
  }
}

TEST(RemoteValue, ASizeThatNoFrameCouldGiveIsRefusedUnread) {
  const Entry entry{"key", std::string(4 << 20, '\0')};
  const Bytes value = encode_value(ArtifactType::aot, entry);
  EXPECT_EQ(decode_value(value, ArtifactType::aot, "key").content.size(), entry.content.size());
  const Bytes cut = value.slice(0, detail::EntryHead::size_in(value.view()) + 100);
  EXPECT_THAT([&] { decode_value(cut, ArtifactType::aot, "key"); },
              fails_with(ErrorCode::damaged, "impossible sizes"));
}

TEST(RemoteValue, AnotherKeyOrTypeIsRefused) {
  EXPECT_THAT([] { decode_value(golden_value(), ArtifactType::aot, "other"); },
              fails_with(ErrorCode::damaged, "another key"));
  EXPECT_THAT([] { decode_value(golden_value(), ArtifactType::pgo, "golden"); },
              fails_with(ErrorCode::damaged, "another key"));
}

}  // namespace
}  // namespace preheat::testing
