#pragma once

#include <sys/stat.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

#include <preheat/core/error.hpp>
#include <preheat/detail/core/file.hpp>

namespace preheat::detail {

inline std::atomic<FaultInjector> fault_injector = nullptr;

/// Makes a system call that moves up to `size` bytes, as `call(size)`. It goes through the seam for
/// faults, and is made again if a signal interrupts it.
template <class Call>
auto system_call(std::string_view operation, std::size_t size, Call call) -> decltype(call(size)) {
  if (const FaultInjector injector = fault_injector.load(std::memory_order_relaxed)) {
    const int fault = injector(operation);
    if (fault == short_transfer) size -= size / 2;
    if (fault > 0) {
      errno = fault;
      return -1;
    }
  }
  while (true) {
    const auto result = call(size);
    if (result != -1 || errno != EINTR) return result;
  }
}

template <class Call>
int system_call(std::string_view operation, Call call) {
  return system_call(operation, 0, [&](std::size_t /*size*/) { return call(); });
}

inline bool errno_says_absent() { return errno == ENOENT || errno == ENOTDIR; }

[[noreturn]] inline void throw_errno(std::string_view verb, const std::string& path) {
  const int cause = errno;
  const auto error = [&] {
    return Error(cause == ENOENT ? ErrorCode::not_found : ErrorCode::io, "cannot {} {}: {}", verb,
                 path, std::generic_category().message(cause));
  };
  if (cause == ENOSPC || cause == EDQUOT) throw NoSpace(error());
  throw error();
}

/// The access time is set too, since some FUSE file systems ignore a change of only one time.
inline std::array<timespec, 2> times_for_touch(Time time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const timespec both{seconds.time_since_epoch().count(), (time - seconds).count()};
  return {both, both};
}

FileStatus to_status(const struct stat& raw);

/// Whether the folder is setgid and group-writable.
bool is_shared_on_purpose(const FileStatus& folder);

/// Lets the group do what the owner can with a new file or folder, if `folder` is shared on
/// purpose.
void share_with_group(const File& created, const std::string& folder);

}  // namespace preheat::detail
