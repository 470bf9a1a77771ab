#pragma once

#include <cstddef>
#include <cstdint>

/// Input beyond these is refused with `ErrorCode::limit_exceeded`.
namespace preheat::limits {

inline constexpr std::size_t type_name_size = 64;
inline constexpr std::size_t key_size = 64 << 10;
/// The names, digests and shown values of one key's fields, together.
inline constexpr std::size_t key_fields_size = 16 << 20;
inline constexpr std::size_t metadata_size = 256 << 20;
inline constexpr std::uint64_t artifact_size = std::uint64_t{64} << 30;
inline constexpr std::size_t bundle_artifacts = 10'000'000;
inline constexpr std::size_t graph_nodes = 10'000'000;
inline constexpr int nesting = 200;

}  // namespace preheat::limits
