#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>

#include <preheat/core/api.hpp>

namespace preheat {

/// The `Size` bytes that a hash function gave.
template <std::size_t Size>
struct Hash {
  std::array<std::uint8_t, Size> bytes{};

  std::string_view view() const noexcept {
    return {reinterpret_cast<const char*>(bytes.data()), Size};
  }

  std::string hex() const {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text(2 * Size, '\0');
    for (std::size_t i = 0; i < Size; ++i) {
      text[2 * i] = digits[bytes[i] >> 4];
      text[2 * i + 1] = digits[bytes[i] & 15];
    }
    return text;
  }

  /// The first 64 bits, alike on every machine.
  std::uint64_t prefix() const noexcept {
    std::uint64_t value = 0;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }

  friend auto operator<=>(const Hash&, const Hash&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    if constexpr (Archive::is_saving::value) {
      archive.save_binary(bytes.data(), Size);
    } else {
      archive.load_binary(bytes.data(), Size);
    }
  }
};

/// SHA-256: names things, and resists forgery.
using Digest = Hash<32>;

/// XXH3-128: catches damage at the speed of memory, but not forgery.
using Checksum = Hash<16>;

/// The checksum of up to 4 MiB is its XXH3-128. That of more is the XXH3-128 of the checksums of
/// its 4 MiB pieces, so that all cores can work on it.
PREHEAT_API Checksum checksum_of(std::string_view data);

/// SHA-256 of data that comes in pieces. Small pieces are cheap.
class PREHEAT_API Sha256 {
 public:
  Sha256();

  Sha256& update(std::string_view data) {
    if (data.size() > pending_.size() - pending_size_) {
      absorb(data);
    } else {
      pending_size_ += data.copy(pending_.data() + pending_size_, data.size());
    }
    return *this;
  }

  /// The digest of everything since the last `finish`.
  Digest finish();

 private:
  /// Hashes what is pending, and then `data`.
  void absorb(std::string_view data);

  /// Room for OpenSSL's state.
  alignas(8) std::array<std::byte, 112> context_;
  std::array<char, 512> pending_;
  std::size_t pending_size_ = 0;
};

inline Digest sha256(std::string_view data) { return Sha256().update(data).finish(); }

}  // namespace preheat

template <std::size_t Size>
struct std::hash<preheat::Hash<Size>> {
  std::size_t operator()(const preheat::Hash<Size>& value) const noexcept { return value.prefix(); }
};
