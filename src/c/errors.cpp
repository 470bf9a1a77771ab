#include <algorithm>
#include <array>
#include <new>

#include <preheat/detail/core/log.hpp>

#include "calls.hpp"

namespace preheat::c_api {
namespace {

/// Of a fixed size, so that it can report that there is no memory.
thread_local std::array<char, 2048> last_error{};

preheat_status note_error(preheat_status status, std::string_view message) {
  last_error.at(message.copy(last_error.data(), last_error.size() - 1)) = '\0';
  return status;
}

}  // namespace

static_assert(PREHEAT_UNTRUSTED == 1 + static_cast<int>(ErrorCode::untrusted));

preheat_status note_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return note_error(static_cast<preheat_status>(1 + static_cast<int>(error.code())),
                      error.what());
  } catch (const std::bad_alloc&) {
    return note_error(PREHEAT_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const std::exception& error) {
    return note_error(PREHEAT_OTHER_ERROR, error.what());
  } catch (...) {
    return note_error(PREHEAT_OTHER_ERROR, "a callback threw something that is no std::exception");
  }
}

extern "C" {

PREHEAT_API const char* preheat_last_error() { return last_error.data(); }

PREHEAT_API void preheat_warn(const char* message) {
  guarded([&] { detail::warn("{}", required(message, "message")); });
}

}  // extern "C"
}  // namespace preheat::c_api
