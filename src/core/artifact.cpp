#include <preheat/core/artifact.hpp>

namespace preheat {

void ArtifactType::refuse(std::string_view name) {
  throw Error(ErrorCode::invalid_argument,
              "{} is not an artifact type; use 1 to {} of the characters a-z, 0-9 and _",
              detail::quote(name), limits::type_name_size);
}

void check_limits(const Entry& entry) {
  const auto check = [&](std::string_view part, std::uint64_t size, std::uint64_t limit) {
    if (size <= limit) return;
    throw Error(ErrorCode::limit_exceeded, "the {} of {} is {}, and the limit is {}", part,
                detail::quote(entry.key.text()), format_size(size), format_size(limit));
  };
  check("content", entry.content.size(), limits::artifact_size);
  check("metadata", entry.metadata.size(), limits::metadata_size);
}

}  // namespace preheat
