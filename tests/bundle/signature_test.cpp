#include <preheat/detail/bundle/format.hpp>

#include "bundle/fixture.hpp"
#include "support/captured_log.hpp"

namespace preheat::testing {
namespace {

class Signatures : public WithBundle {
 protected:
  Signatures() {
    key.write_pair(scratch / "ci");
    config.trust = {{scratch / "ci.pub"}};
  }

  static std::string blob_of(const std::string& content, const PrivateKey* signer) {
    return std::string(
        serialize_bundle({profile("key", content)}, {.level = 0, .signer = signer}).blob.view());
  }

  void expect_untrusted(const std::string& blob, const std::string& words) {
    expect_refused(blob, ErrorCode::untrusted, words);
    EXPECT_THAT([&] { ArtifactManager(config).mount(path); }, fails_with(ErrorCode::untrusted));
    const CapturedLog warnings;
    ArtifactManager manager({.dir = scratch / "other", .bundles = {{path}}, .trust = config.trust});
    EXPECT_FALSE(manager.get(ArtifactType::pgo, "key"));
    EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr(words)));
  }

  PrivateKey key = PrivateKey::generate();
};

TEST_F(Signatures, SigningInPlaceEqualsSigningWhileSaving) {
  save_bundle(path, {profile("key", "code")});
  sign_bundle(path, PrivateKey::read(scratch / "ci"));
  EXPECT_EQ(read_file(path), serialize_bundle({profile("key", "code")}, {.signer = &key}).blob);
  EXPECT_EQ(Bundle(path, {}).signer(), key.public_key());
  EXPECT_EQ(ArtifactManager(config).load(path).count(), 1);
}

TEST_F(Signatures, WithATrustedKeyEveryOtherBundleIsRefused) {
  const PrivateKey stranger = PrivateKey::generate();
  expect_untrusted(blob_of("code", nullptr), "not signed");
  expect_untrusted(blob_of("code", &stranger), stranger.public_key().fingerprint());
}

TEST_F(Signatures, ASignatureCannotBeMovedToOtherContent) {
  const std::string unsigned_blob = blob_of("evil", nullptr);
  const std::string signature = blob_of("code", &key).substr(unsigned_blob.size());
  using detail::BundleHeader;
  auto header =
      BundleHeader::read(unsigned_blob.substr(0, BundleHeader::size), unsigned_blob.size(), "");
  std::string forged = unsigned_blob + signature;
  header.bundle_size = forged.size();
  header.tail_checksum = checksum_of(forged.substr(header.index_offset));
  expect_untrusted(forged.replace(0, BundleHeader::size, header.write()), "changed after");
}

TEST_F(Signatures, ATrustedKeyThatCannotBeReadTrustsNobody) {
  config.trust = {{scratch / "ci"}};
  EXPECT_THAT([&] { return ArtifactManager(config).settings(); },
              fails_with(ErrorCode::wrong_format, "public key"));
}

TEST_F(Signatures, ASlipInAVariableNeverLowersTrust) {
  save_bundle(path, {profile("key", "unsigned")});
  config.trust.reset();
  const std::string public_key = scratch / "ci.pub";
  for (const auto& [trust, mode] : std::vector<std::pair<std::string, std::string>>{
           {public_key, "onn"}, {public_key + "-mistyped", "on"}, {":", "on"}, {"$KEYS", "onn"}}) {
    const ScopedVariable trusted("PREHEAT_TRUST", trust);
    const ScopedVariable slip("PREHEAT_MODE", mode);
    const ScopedVariable mounted("PREHEAT_BUNDLES", path);
    const CapturedLog log;
    ArtifactManager manager(config);
    EXPECT_FALSE(manager.get(ArtifactType::pgo, "key"));
    EXPECT_THROW(manager.mount(path), Error) << trust;
    EXPECT_THROW(manager.load(path), Error) << trust;
    EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("going on with no cache")));
  }
}

TEST_F(Signatures, AKeyIsPrivateAndNeverOverwritten) {
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(scratch / "ci").permissions(),
            perms::owner_read | perms::owner_write);
  EXPECT_THAT([&] { PrivateKey::generate().write_pair(scratch / "ci"); },
              fails_with(ErrorCode::invalid_argument, "exists"));
}

}  // namespace
}  // namespace preheat::testing
