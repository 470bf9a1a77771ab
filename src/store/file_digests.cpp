#include <ctime>

#include <preheat/core/archive/hashing.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/store/file_digests.hpp>

namespace preheat::detail {
namespace {

constexpr std::uint64_t digest_slot_count = 1 << 16;

/// The checksum covers the stamp and the digest, so a torn slot or another file's is not believed.
struct DigestSlot {
  Digest digest;
  Checksum checksum;

  std::span<char> bytes() { return {reinterpret_cast<char*>(this), sizeof *this}; }
};

std::string stamp_of(const FileStatus& status) {
  return encode(status.device, status.inode, status.size, status.modified.time_since_epoch(),
                status.changed.time_since_epoch());
}

/// Whether every later change will give the file another stamp.
bool has_settled(const std::string& path, const FileStatus& status) {
  using namespace std::chrono_literals;
  // A write sets the time first and the content afterwards.
  return status.changed + 2s < file_clock() && status.changed.time_since_epoch() % 1s != 0ns &&
         File::open(path, File::Access::read).is_local();
}

}  // namespace

Time file_clock() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return Time(std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec));
}

FileState FileDigests::of(const std::string& path) {
  const auto status = status_of(path, Links::follow);
  if (!status || status->kind == FileStatus::Kind::folder) return std::nullopt;
  if (status->kind != FileStatus::Kind::file) {
    throw Error(ErrorCode::invalid_argument, "{} is not a regular file", path);
  }

  const std::string stamp = stamp_of(*status);
  const std::uint64_t offset = checksum_of(stamp).prefix() % digest_slot_count * sizeof(DigestSlot);
  const auto checksum_for = [&](const Digest& digest) {
    return checksum_of(std::string(stamp).append(digest.view()));
  };
  const auto use_table = [&](auto use) {
    try {
      if (const File* file = table()) use(*file);
    } catch (const Error& error) {
      log(LogLevel::debug, "cannot remember the digests of files: {}", error.what());
      table_.reset();
    }
  };

  DigestSlot slot{};
  use_table([&](const File& file) { file.read_at(offset, slot.bytes()); });
  if (slot.checksum == checksum_for(slot.digest)) return slot.digest;

  const bool may_remember = writable_ && table_ && has_settled(path, *status);
  slot.digest = digest_of_file(path);
  slot.checksum = checksum_for(slot.digest);
  const auto after = status_of(path, Links::follow);
  if (!after || stamp_of(*after) != stamp) {
    throw Error(ErrorCode::io, "{} changed while it was read", path);
  }
  if (may_remember) {
    use_table([&](const File& file) { file.write_at(offset, {slot.bytes().data(), sizeof slot}); });
  }
  return slot.digest;
}

const File* FileDigests::table() {
  // One try is enough.
  if (const CacheFolder* folder = std::exchange(folder_, nullptr)) {
    writable_ ? folder->create() : static_cast<void>(folder->check_access());
    table_ = File::open_if_present(folder->digests_file(),
                                   writable_ ? File::Access::update : File::Access::read_quietly);
  }
  return table_ ? &*table_ : nullptr;
}

}  // namespace preheat::detail
