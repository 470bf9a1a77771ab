#include <fcntl.h>
#include <unistd.h>

#include <preheat/detail/core/background_thread.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/machine.hpp>
#include <preheat/detail/core/wait.hpp>
#include <preheat/detail/interop/tool.hpp>
#include <preheat/detail/run/update_turn.hpp>

#include "../core/system_call.hpp"

namespace preheat::detail {
namespace {

constexpr std::chrono::seconds time_between_beats{2};
constexpr std::chrono::seconds longest_silence{30};

/// Unlike other opens, this one is never answered from a cache of names.
int create_exclusively(const std::string& path) {
  return system_call(
      "open", [&] { return open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666); });
}

/// Alike for the processes that are sure to see each other's locks on the file.
std::string lock_domain(const File& file) {
  struct stat status{};
  fstat(file.descriptor(), &status);
  return fmt::format("{} {}\n", boot_id(), status.st_dev);
}

struct Holder {
  std::string text{};
  bool is_known_dead = false;
};

Holder look_at_holder(const std::string& path) try {
  const File file = File::open(path, File::Access::read_quietly);
  Holder holder{std::string(file.read_at(0, 256).view())};
  holder.is_known_dead = !boot_id().empty() && holder.text.starts_with(lock_domain(file)) &&
                         !file.is_locked(0).value_or(true);
  return holder;
} catch (const Error&) {
  return {};  // It has just left, or its file is stale here.
}

}  // namespace

UpdateTurn::UpdateTurn(const std::string& target, const Progress& progress)
    : path_(fmt::format("{}/.preheat-{}.turn", parent_of(target), last_part_of(target))) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::minutes patience{30};
  std::string last_text;
  Clock::time_point last_heard = Clock::now();
  const auto take = [&] {
    if (try_to_take()) return true;
    if (progress) progress(0, 1);
    const Holder holder = look_at_holder(path_);
    // A holder that has just left looks dead too, so the file must read the same twice in a row.
    const bool is_silent = std::exchange(last_text, holder.text) == holder.text;
    if (!is_silent) last_heard = Clock::now();
    if (is_silent && (holder.is_known_dead || Clock::now() - last_heard > longest_silence)) {
      remove_file(path_);
      last_heard = Clock::now();
    }
    return false;
  };
  if (!wait_until(patience, take, std::chrono::milliseconds(20))) {
    throw Error(ErrorCode::io, "other updates have held {} for {} minutes", path_,
                patience.count());
  }
  heart_ = start_background_thread([this] { beat_until_ended(); });
}

UpdateTurn::~UpdateTurn() {
  {
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
  }
  ended_.notify_one();
  heart_.reset();
  if (is_still_ours()) unlink(path_.c_str());
}

bool UpdateTurn::try_to_take() {
  const int descriptor = create_exclusively(path_);
  if (descriptor == -1 && errno != EEXIST && errno != ESTALE)
    throw_errno("write in", parent_of(path_));
  if (descriptor == -1) return false;
  file_ = File(descriptor, path_);
  file_.try_lock(0);
  token_ = lock_domain(file_) + random_name();
  try {
    file_.write_at(0, token_);
  } catch (const Error&) {
    unlink(path_.c_str());
    throw;
  }
  return true;
}

void UpdateTurn::beat_until_ended() {
  std::unique_lock lock(mutex_);
  while (!ended_.wait_for(lock, time_between_beats, [&] { return has_ended_; })) {
    const std::string beat = random_name();
    // If heartbeats cannot be written, the turn lapses, which `is_still_ours` then tells.
    if (pwrite(file_.descriptor(), beat.data(), beat.size(), static_cast<off_t>(token_.size())) >
        0) {
      fdatasync(file_.descriptor());
    }
  }
}

bool UpdateTurn::is_still_ours() const { return look_at_holder(path_).text.starts_with(token_); }

void forget_cached_name(const std::string& path) {
  if (const int created = create_exclusively(path); created != -1) {
    close(created);
    unlink(path.c_str());
    return;
  }
  struct statx fresh{};
  statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &fresh);
}

}  // namespace preheat::detail
