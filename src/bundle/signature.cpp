#include <memory>

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rand.h>

#include <preheat/bundle/signature.hpp>
#include <preheat/core/error.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/staged_file.hpp>

namespace preheat {
namespace {

using EvpKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using EvpContext = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;
using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using RawKey = std::array<std::uint8_t, 32>;

void check_ed25519(bool succeeded) {
  if (!succeeded) throw Error(ErrorCode::io, "OpenSSL cannot work with Ed25519 keys");
}

template <class Import>
EvpKey import_key(Import from_raw, const RawKey& raw) {
  EvpKey key(from_raw(EVP_PKEY_ED25519, nullptr, raw.data(), raw.size()), EVP_PKEY_free);
  check_ed25519(key != nullptr);
  return key;
}

template <class Export>
RawKey export_key(Export to_raw, const EvpKey& key) {
  RawKey raw{};
  std::size_t size = raw.size();
  check_ed25519(to_raw(key.get(), raw.data(), &size) == 1);
  return raw;
}

template <class Write>
std::string write_pem(Write write) {
  const Bio bio(BIO_new(BIO_s_mem()), BIO_free);
  check_ed25519(bio && write(bio.get()) == 1);
  char* text = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

/// The keys in a PEM file: at least one, and all Ed25519.
template <class Read>
std::vector<EvpKey> read_pem(Read read, const std::string& path, std::string_view kind) {
  const Bytes text = read_file(path).slice(0, 1 << 20);
  const Bio bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  std::vector<EvpKey> keys;
  while (EVP_PKEY* key = read(bio.get(), nullptr, no_password, nullptr)) {
    keys.emplace_back(key, EVP_PKEY_free);
  }
  // The last read always fails, and the host program's own use of OpenSSL must not see that.
  ERR_clear_error();
  const auto is_ed25519 = [](const EvpKey& key) {
    return EVP_PKEY_id(key.get()) == EVP_PKEY_ED25519;
  };
  if (keys.empty() || !std::ranges::all_of(keys, is_ed25519)) {
    throw Error(ErrorCode::wrong_format,
                "{} is not an unencrypted Ed25519 {} key in PEM form; make one with preheat keygen",
                path, kind);
  }
  return keys;
}

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

std::vector<PublicKey> PublicKey::read_all(const std::string& path) {
  std::vector<PublicKey> keys;
  for (const EvpKey& key : read_pem(PEM_read_bio_PUBKEY, path, "public")) {
    keys.push_back({export_key(EVP_PKEY_get_raw_public_key, key)});
  }
  return keys;
}

std::string PublicKey::pem() const {
  const EvpKey key = import_key(EVP_PKEY_new_raw_public_key, bytes);
  return write_pem([&](BIO* out) { return PEM_write_bio_PUBKEY(out, key.get()); });
}

bool PublicKey::has_signed(std::string_view message, const Signature& signature) const {
  const EvpKey key = import_key(EVP_PKEY_new_raw_public_key, bytes);
  const EvpContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  check_ed25519(EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1);
  return EVP_DigestVerify(context.get(), signature.data(), signature.size(),
                          unsigned_bytes(message), message.size()) == 1;
}

PrivateKey PrivateKey::generate() {
  PrivateKey key;
  check_ed25519(RAND_priv_bytes(key.seed_.data(), sizeof key.seed_) == 1);
  return key;
}

PrivateKey PrivateKey::read(const std::string& path) {
  PrivateKey key;
  key.seed_ = export_key(EVP_PKEY_get_raw_private_key,
                         read_pem(PEM_read_bio_PrivateKey, path, "private").front());
  return key;
}

void PrivateKey::write_pair(const std::string& path) const {
  detail::refuse_dash(path);
  for (const std::string& taken : {path, path + ".pub"}) {
    if (detail::exists(taken)) {
      throw Error(ErrorCode::invalid_argument, "{} exists already; choose another name", taken);
    }
  }
  const EvpKey key = import_key(EVP_PKEY_new_raw_private_key, seed_);
  detail::StagedFile secret(detail::parent_of(path), 0600);
  secret.file().write(write_pem([&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  }));
  secret.commit(path);
  write_file(path + ".pub", public_key().pem());
}

PublicKey PrivateKey::public_key() const {
  return {export_key(EVP_PKEY_get_raw_public_key, import_key(EVP_PKEY_new_raw_private_key, seed_))};
}

Signature PrivateKey::sign(std::string_view message) const {
  const EvpKey key = import_key(EVP_PKEY_new_raw_private_key, seed_);
  const EvpContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  Signature signature{};
  std::size_t size = signature.size();
  check_ed25519(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
                EVP_DigestSign(context.get(), signature.data(), &size, unsigned_bytes(message),
                               message.size()) == 1);
  return signature;
}

}  // namespace preheat
