#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <preheat/core/api.hpp>
#include <preheat/core/digest.hpp>

// Ed25519 keys, in the PEM files that the `openssl` command reads and writes.

namespace preheat {

using Signature = std::array<std::uint8_t, 64>;

struct PREHEAT_API PublicKey {
  std::array<std::uint8_t, 32> bytes{};

  /// Every key in the file. Throws an `Error` if there is none.
  static std::vector<PublicKey> read_all(const std::string& path);
  std::string pem() const;

  /// A short name for people: the start of the SHA-256 of the key's bytes.
  std::string fingerprint() const {
    return sha256({reinterpret_cast<const char*>(bytes.data()), bytes.size()}).hex().substr(0, 16);
  }

  bool has_signed(std::string_view message, const Signature& signature) const;

  friend bool operator==(const PublicKey&, const PublicKey&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & bytes;
  }
};

class PREHEAT_API PrivateKey {
 public:
  static PrivateKey generate();
  static PrivateKey read(const std::string& path);

  /// Writes this key to `path`, for its owner alone, and the public one to `path.pub`. Throws an
  /// `Error` rather than replace either.
  void write_pair(const std::string& path) const;

  PublicKey public_key() const;
  Signature sign(std::string_view message) const;

 private:
  PrivateKey() = default;

  std::array<std::uint8_t, 32> seed_{};
};

/// The keys whose bundles may be used. With none, any bundle may.
class Trust {
 public:
  Trust() = default;
  explicit Trust(const std::vector<std::filesystem::path>& public_key_files) {
    for (const auto& path : public_key_files) {
      for (const PublicKey& key : PublicKey::read_all(path)) keys_.push_back(key);
    }
  }

  static Trust in_keys(std::vector<PublicKey> keys) {
    Trust trust;
    trust.keys_ = std::move(keys);
    return trust;
  }

  const std::vector<PublicKey>& keys() const { return keys_; }
  bool demands_signature() const { return !keys_.empty(); }
  bool allows(const PublicKey& signer) const {
    return keys_.empty() || std::ranges::count(keys_, signer) != 0;
  }

 private:
  std::vector<PublicKey> keys_;
};

}  // namespace preheat
