#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <preheat/core/digest.hpp>

// Each of preheat's binary files starts with a sealed record: 8 bytes of magic, the checksum of the
// body, and the body.

namespace preheat::detail {

inline constexpr std::size_t magic_size = 8;
inline constexpr std::size_t seal_size = magic_size + sizeof(Checksum);

inline std::string seal(std::string_view magic, std::string_view body) {
  std::string record;
  record.reserve(seal_size + body.size());
  return record.append(magic).append(checksum_of(body).view()).append(body);
}

/// Whether the checksum fits the body, whatever the magic.
inline bool is_intact(std::string_view record) {
  return record.size() >= seal_size && record.substr(magic_size, sizeof(Checksum)) ==
                                           checksum_of(record.substr(seal_size)).view();
}

/// The body; nothing if the record is damaged or of another kind.
inline std::optional<std::string_view> unseal(std::string_view magic, std::string_view record) {
  if (!record.starts_with(magic) || !is_intact(record)) return std::nullopt;
  return record.substr(seal_size);
}

}  // namespace preheat::detail
