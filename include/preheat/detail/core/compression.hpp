#pragma once

#include <optional>
#include <span>
#include <string_view>

#include <preheat/core/api.hpp>
#include <preheat/core/bytes.hpp>

namespace preheat::detail {

inline constexpr int max_compression_level = 19;

/// One zstd frame. Nothing if `level` is 0, or if it would save too little to be worth decoding.
PREHEAT_API std::optional<Bytes> compress(std::string_view data, int level);

/// Decodes `frame` into `out`. Returns false unless it is valid and fills `out` exactly.
[[nodiscard]] PREHEAT_API bool decompress(std::string_view frame, std::span<char> out);

}  // namespace preheat::detail
