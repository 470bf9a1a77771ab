#include <sys/file.h>
#include <sys/utsname.h>

#include <random>

#include <preheat/core/digest.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/machine.hpp>
#include <preheat/detail/core/text.hpp>
#include <preheat/detail/core/wait.hpp>

#include "system_call.hpp"

namespace preheat::detail {
namespace {

std::string line_in(const char* path) try {
  return std::string(trim(read_file(path).view()));
} catch (const Error&) {
  return {};
}

}  // namespace

const std::string& machine_id() {
  static const std::string id = [] {
    utsname system{};
    uname(&system);
    return sha256(line_in("/etc/machine-id") + system.nodename).hex().substr(0, 16);
  }();
  return id;
}

const std::string& boot_id() {
  static const std::string id = line_in("/proc/sys/kernel/random/boot_id");
  return id;
}

std::string random_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

bool try_flock(const File& file, Sharing sharing) {
  const int kind = sharing == Sharing::shared ? LOCK_SH : LOCK_EX;
  return system_call("flock", [&] { return flock(file.descriptor(), kind | LOCK_NB); }) == 0 ||
         errno != EWOULDBLOCK;
}

File lock_folder(const std::string& folder, const Progress& progress) {
  constexpr std::chrono::minutes patience{10};
  make_folders(folder);
  File opened = File::open(folder, File::Access::read);
  const auto take = [&] {
    if (try_flock(opened, Sharing::alone)) return true;
    if (progress) progress(0, 1);
    return false;
  };
  if (wait_until(patience, take)) return opened;
  throw Error(ErrorCode::io, "another process has held {} for {} minutes", folder,
              patience.count());
}

}  // namespace preheat::detail
