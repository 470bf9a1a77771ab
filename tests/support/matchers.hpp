#pragma once

#include <ostream>
#include <string>

#include <gmock/gmock.h>

#include <preheat/core/artifact.hpp>

namespace preheat {

inline void PrintTo(const Bytes& bytes, std::ostream* out) { *out << detail::quote(bytes.view()); }
inline void PrintTo(const Key& key, std::ostream* out) { *out << detail::quote(key.text()); }
inline void PrintTo(const ArtifactType& type, std::ostream* out) { *out << type.name(); }

namespace testing {

/// Matches a function that throws an `Error` with this code, and `words` in its message.
inline auto fails_with(ErrorCode code, const std::string& words = "") {
  using namespace ::testing;
  return Throws<Error>(
      AllOf(Property(&Error::code, code), Property(&Error::what, HasSubstr(words))));
}

/// Matches a `std::optional<Bytes>` that holds this content.
inline auto is_hit(std::string content) { return ::testing::Optional(Bytes(std::move(content))); }

}  // namespace testing
}  // namespace preheat
