#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <preheat/core/api.hpp>
#include <preheat/detail/core/fmt.hpp>

namespace preheat {

enum class ErrorCode {
  invalid_argument,     ///< A setting, name or value is malformed.
  limit_exceeded,       ///< The input is past a limit in `preheat::limits`.
  not_found,            ///< A file that the caller named is absent.
  io,                   ///< The system or a server refused an operation.
  wrong_format,         ///< The data is some other kind of thing.
  truncated,            ///< The data is cut short.
  damaged,              ///< The data fails its checksum, or contradicts itself.
  unsupported_version,  ///< A later release wrote the data.
  untrusted,            ///< No trusted key signed the bundle.
};

/// What preheat throws. The message names the thing, the cause and, if there is one, the remedy.
class PREHEAT_API Error : public std::runtime_error {
 public:
  template <class... Args>
  Error(ErrorCode code, fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace preheat
