#include <algorithm>
#include <new>
#include <utility>
#include <vector>

#include <openssl/sha.h>
#include <xxhash.h>
#ifdef PREHEAT_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

#include <preheat/core/digest.hpp>
#include <preheat/detail/core/mapping.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/detail/core/piece_checksum.hpp>

namespace preheat {
namespace {

Checksum to_checksum(XXH128_hash_t hash) {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, hash);
  Checksum checksum;
  std::ranges::copy(canonical.digest, checksum.bytes.begin());
  return checksum;
}

Checksum xxh3(const void* data, std::size_t size) { return to_checksum(XXH3_128bits(data, size)); }

// xxHash picks its instructions on the first long input, with no lock.
[[maybe_unused]] const Checksum dispatched_before_any_thread =
    xxh3(std::array<char, 1024>().data(), 1024);

SHA256_CTX* sha256_state_in(std::byte* room) {
  return std::launder(reinterpret_cast<SHA256_CTX*>(room));
}

}  // namespace

Checksum checksum_of(std::string_view data) {
  constexpr std::size_t piece_size = 4 << 20;
  if (data.size() <= piece_size) return xxh3(data.data(), data.size());

  std::vector<Checksum> pieces((data.size() + piece_size - 1) / piece_size);
  detail::parallel_for(pieces.size(), [&](std::size_t i) {
    pieces[i] = checksum_of(data.substr(i * piece_size, piece_size));
    detail::release_pages(data.substr(i * piece_size, piece_size));
  });
  return xxh3(pieces.data(), pieces.size() * sizeof(Checksum));
}

detail::PieceChecksum::PieceChecksum() : state_(XXH3_createState(), XXH3_freeState) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(static_cast<XXH3_state_t*>(state_.get()));
}

void detail::PieceChecksum::update(std::string_view data) {
  XXH3_128bits_update(static_cast<XXH3_state_t*>(state_.get()), data.data(), data.size());
}

Checksum detail::PieceChecksum::finish() const {
  return to_checksum(XXH3_128bits_digest(static_cast<XXH3_state_t*>(state_.get())));
}

// The plain calls, and not EVP, whose first use reads OpenSSL's settings and builds its tables.
// That would be a third of a short program's time.
Sha256::Sha256() {
  static_assert(sizeof(SHA256_CTX) <= sizeof context_);
  SHA256_Init(new (context_.data()) SHA256_CTX);
}

void Sha256::absorb(std::string_view data) {
  SHA256_CTX* state = sha256_state_in(context_.data());
  SHA256_Update(state, pending_.data(), std::exchange(pending_size_, 0));
  SHA256_Update(state, data.data(), data.size());
}

Digest Sha256::finish() {
  absorb({});
  SHA256_CTX* state = sha256_state_in(context_.data());
  Digest digest;
  SHA256_Final(digest.bytes.data(), state);
  SHA256_Init(state);
  return digest;
}

}  // namespace preheat
