#include <algorithm>
#include <vector>

#include <openssl/evp.h>
#include <xxhash.h>

#include <preheat/core/made_once.hpp>
#ifdef PREHEAT_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

#include <preheat/core/digest.hpp>
#include <preheat/core/error.hpp>
#include <preheat/core/parallel.hpp>

namespace preheat {
namespace {

Checksum xxh3(const void* data, std::size_t size) {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits(data, size));
  Checksum checksum;
  std::ranges::copy(canonical.digest, checksum.bytes.begin());
  return checksum;
}

// xxHash picks its instructions on the first long input, with no lock.
[[maybe_unused]] const Checksum dispatched_before_any_thread =
    xxh3(std::array<char, 1024>().data(), 1024);

void check_sha256(int succeeded) {
  if (succeeded != 1) throw Error(ErrorCode::io, "OpenSSL cannot compute SHA-256");
}

}  // namespace

Checksum checksum_of(std::string_view data) {
  constexpr std::size_t piece_size = 4 << 20;
  if (data.size() <= piece_size) return xxh3(data.data(), data.size());

  std::vector<Checksum> pieces((data.size() + piece_size - 1) / piece_size);
  detail::parallel_for(pieces.size(), [&](std::size_t i) {
    pieces[i] = checksum_of(data.substr(i * piece_size, piece_size));
  });
  return xxh3(pieces.data(), pieces.size() * sizeof(Checksum));
}

Sha256::Sha256()
    : context_(EVP_MD_CTX_new(),
               [](void* context) { EVP_MD_CTX_free(static_cast<EVP_MD_CTX*>(context)); }) {
  // Looking the algorithm up takes a lock, and longer than hashing a key.
  const EVP_MD* algorithm =
      detail::made_once([] { return new EVP_MD*(EVP_MD_fetch(nullptr, "SHA256", nullptr)); });
  if (!context_) throw std::bad_alloc();
  check_sha256(EVP_DigestInit_ex2(static_cast<EVP_MD_CTX*>(context_.get()), algorithm, nullptr));
}

void Sha256::absorb(std::string_view data) {
  auto* context = static_cast<EVP_MD_CTX*>(context_.get());
  check_sha256(EVP_DigestUpdate(context, pending_.data(), std::exchange(pending_size_, 0)));
  check_sha256(EVP_DigestUpdate(context, data.data(), data.size()));
}

Digest Sha256::finish() {
  absorb({});
  auto* context = static_cast<EVP_MD_CTX*>(context_.get());
  Digest digest;
  check_sha256(EVP_DigestFinal_ex(context, digest.bytes.data(), nullptr));
  check_sha256(EVP_DigestInit_ex2(context, nullptr, nullptr));
  return digest;
}

}  // namespace preheat
