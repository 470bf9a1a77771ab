#include "remote/value_format.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <preheat/detail/core/file.hpp>

#include "support/matchers.hpp"
#include "support/scratch.hpp"

namespace preheat::testing {
namespace {

using detail::ValueRange;

Bytes golden_value(int version) {
  return read_file(fmt::format("{}/remote/golden/version_{}.value", PREHEAT_TESTS_DIR, version));
}

Trust golden_trust() { return Trust({PREHEAT_TESTS_DIR "/remote/golden/version_2.pub"}); }

std::string value_of(const Entry& entry, const PrivateKey* signer = nullptr) {
  return detail::encode_value(ArtifactType::aot, entry, {signer}).joined();
}

/// Reads as from a server that sends `first` bytes at once, and the ranges last to first. Each
/// range breaks off half-way, and starts over.
Entry entry_in(const Bytes& value, const Key& key, const Trust& trust = {},
               std::size_t first = SIZE_MAX, ArtifactType type = ArtifactType::aot) {
  const auto read = [&](std::span<const ValueRange> ranges, const detail::ByteSink& sink) {
    for (std::size_t i = ranges.size(); i-- > 0;) {
      const std::string_view part = value.view().substr(std::min(ranges[i].offset, value.size()));
      const std::size_t size = std::min(ranges[i].size, part.size());
      sink(ranges[i].offset, part.substr(0, size / 2));
      sink(ranges[i].offset, part.substr(0, size / 3));
      sink(ranges[i].offset + size / 3, part.substr(size / 3, size - size / 3));
    }
  };
  detail::Download download;
  return detail::ValueDecoder({value.slice(0, first), first > value.size()}, read, type, key, trust)
      .finish(download);
}

std::optional<Bytes> golden_content_in(const Bytes& value, const Trust& trust) try {
  return entry_in(value, "golden", trust).content;
} catch (const Error&) {
  return std::nullopt;
}

/// A value with checksums that fit, and the signature of another.
std::string with_signature_of(const Bytes& honest, const Bytes& forged) {
  const auto split = [](const Bytes& value) {
    const std::size_t size = detail::EntryHead::size_in(value.view());
    const std::size_t start = detail::EntryHead::prefix_size;
    return std::pair(decode<detail::ValueManifest>(value.slice(start, size - start)), size);
  };
  auto [manifest, size] = split(forged);
  manifest.signature = split(honest).first.signature;
  const std::string fields = encode(2U, static_cast<std::uint32_t>(size), manifest);
  return detail::seal(detail::ValueManifest::magic, fields).append(forged.view().substr(size));
}

TEST(RemoteValue, OneThatRelease020StoredOpensWhereNoTrustIsSet) {
  EXPECT_EQ(entry_in(golden_value(1), "golden").content.view(), std::string(1000, 'x'));
  EXPECT_THAT([] { entry_in(golden_value(1), "golden", golden_trust()); },
              fails_with(ErrorCode::untrusted, "not signed"));
}

TEST(RemoteValue, ASmallUnsignedOneIsWrittenAsRelease020ReadsIt) {
  const std::string value = value_of({"golden", std::string(1000, 'x')});
  const std::size_t head_size = detail::EntryHead::size_in(value);
  EXPECT_EQ(value.substr(0, head_size), golden_value(1).view().substr(0, head_size));
}

TEST(RemoteValue, TheGoldenFileOfVersion2Opens) {
  const Entry entry = entry_in(golden_value(2), "golden", golden_trust());
  EXPECT_EQ(entry.content.view(), std::string(5'000'000, 'x'));
  EXPECT_LT(golden_value(2).size(), 1000);
}

TEST(RemoteValue, AnyContentComesBackAlignedHoweverItArrives) {
  const PrivateKey key = PrivateKey::generate();
  EXPECT_TRUE(rc::check(
      [&](const std::string& piece, std::uint8_t repeats, std::uint8_t first, bool is_signed) {
        std::string content;
        for (int i = 0; i < repeats % 8; ++i) content += piece;
        const Trust trust = is_signed ? Trust::in_keys({key.public_key()}) : Trust();
        const Bytes value = value_of({"key", content, piece}, is_signed ? &key : nullptr);
        const Entry entry = entry_in(value, "key", trust, 32 + 2 * std::size_t{first});
        RC_ASSERT(entry.content.view() == content && entry.metadata.view() == piece);
        RC_ASSERT(reinterpret_cast<std::uintptr_t>(entry.content.data()) % Bytes::alignment == 0U);
      }));
}

TEST(RemoteValue, ManyPiecesComeBackWhetherOrNotTheyCompress) {
  constexpr std::size_t piece = detail::value_piece_size;
  const std::string mixed =
      random_bytes(2 * piece) + std::string(3 * piece, 'x') + random_bytes(piece + 1, 2);
  for (const std::size_t size : {piece, piece + 1, 2 * piece, mixed.size()}) {
    const Bytes value = value_of({"key", mixed.substr(0, size)});
    EXPECT_TRUE(entry_in(value, "key", {}, 1 << 20).content.view() == mixed.substr(0, size));
    EXPECT_LT(value.size(), 3 * piece + 4096);
    EXPECT_THAT([&] { entry_in(value.slice(0, value.size() - 1), "key", {}, 1 << 20); },
                fails_with(ErrorCode::damaged, "cut short"));
  }
}

TEST(RemoteValue, NoCutOrChangedByteGivesOtherContent) {
  const PrivateKey key = PrivateKey::generate();
  const Bytes with_signature = value_of({"golden", std::string(1000, 'x')}, &key);
  for (const Bytes& value : {golden_value(1), with_signature}) {
    for (std::size_t at = 0; at < value.size(); ++at) {
      EXPECT_FALSE(golden_content_in(value.slice(0, at), {}));
      std::string changed(value.view());
      changed[at] ^= 0x10;
      // A frame has bits that change nothing.
      EXPECT_THAT(golden_content_in(changed, {}),
                  ::testing::AnyOf(std::nullopt, golden_content_in(value, {})));
      EXPECT_FALSE(golden_content_in(changed, Trust::in_keys({key.public_key()})));
    }
  }
}

TEST(RemoteValue, ASignatureCoversTheWholeKeyRecordTheMetadataAndTheContent) {
  const PrivateKey signer = PrivateKey::generate();
  const Trust trust = Trust::in_keys({signer.public_key()});
  const Key key = Key("key").with_inputs("a.h");
  const Entry honest{key, std::string("code"), std::string("notes")};
  const Bytes value = value_of(honest, &signer);
  EXPECT_EQ(entry_in(with_signature_of(value, value), "key", trust).key.inputs(), "a.h");

  const PrivateKey forger = PrivateKey::generate();
  for (const Entry& forged :
       {Entry{Key("other").with_inputs("a.h"), honest.content, honest.metadata},
        Entry{key.with_inputs("b.h"), honest.content, honest.metadata},
        Entry{key, honest.content, std::string("other")},
        Entry{key, std::string("evil"), honest.metadata}}) {
    const Bytes resealed = with_signature_of(value, value_of(forged, &forger));
    EXPECT_EQ(entry_in(resealed, forged.key).content, forged.content);
    EXPECT_THAT([&] { entry_in(resealed, forged.key, trust); },
                fails_with(ErrorCode::untrusted, "changed after it was signed"));
  }
  EXPECT_THAT([&] { entry_in(value_of(honest, &forger), key, trust); },
              fails_with(ErrorCode::untrusted, forger.public_key().fingerprint()));
}

TEST(RemoteValue, ASizeThatNoFrameCouldGiveIsRefusedUnread) {
  const Entry entry{"key", std::string(4 << 20, '\0')};
  const Bytes value = value_of(entry);
  EXPECT_EQ(entry_in(value, "key").content.size(), entry.content.size());
  const Bytes cut = value.slice(0, detail::EntryHead::size_in(value.view()) + 100);
  EXPECT_THAT([&] { entry_in(cut, "key"); }, fails_with(ErrorCode::damaged, "impossible sizes"));
}

TEST(RemoteValue, AnotherKeyOrTypeIsRefused) {
  for (const Bytes& value : {golden_value(1), golden_value(2)}) {
    EXPECT_THAT([&] { entry_in(value, "other"); }, fails_with(ErrorCode::damaged, "another key"));
    EXPECT_THAT([&] { entry_in(value, "golden", {}, SIZE_MAX, ArtifactType::pgo); },
                fails_with(ErrorCode::damaged, "another key"));
  }
}

}  // namespace
}  // namespace preheat::testing
