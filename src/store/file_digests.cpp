#include <algorithm>
#include <array>
#include <ctime>

#include <preheat/core/archive/hashing.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/store/file_digests.hpp>

namespace preheat::detail {
namespace {

/// The checksum covers the stamp and the digest, so a torn slot or another file's is not believed.
struct DigestSlot {
  Digest digest;
  Checksum checksum;
};

/// With one slot for each stamp, two of a compile's 300 headers would often keep evicting each
/// other.
using DigestBucket = std::array<DigestSlot, 4>;
constexpr std::uint64_t digest_bucket_count = 1 << 14;

template <class T>
std::span<char> memory_of(T& slots) {
  return {reinterpret_cast<char*>(&slots), sizeof slots};
}

/// An empty slot, or else any.
std::size_t slot_to_replace(const DigestBucket& bucket) {
  const auto* empty = std::ranges::find(bucket, Checksum(), &DigestSlot::checksum);
  const auto any = static_cast<std::size_t>(std::chrono::steady_clock::now().time_since_epoch() /
                                            std::chrono::microseconds(1));
  return empty != bucket.end() ? empty - bucket.begin() : any % bucket.size();
}

std::string stamp_of(const FileStatus& status) {
  // A round time may come from a disk image, and the next boot may have another with equal stamps.
  return encode(status.device, status.inode, status.size, status.modified.time_since_epoch(),
                status.changed.time_since_epoch(),
                status.has_rounded_time() ? std::string_view(this_boot()) : "");
}

/// Whether any other content will have another stamp.
bool has_settled(const std::string& path, const FileStatus& status) {
  // A write sets the time first and the content afterwards.
  if (status.changed + std::chrono::seconds(2) >= file_clock()) return false;
  const File file = File::open(path, File::Access::read);
  const bool may_be_in_image =
      file.is_in_image() || (file.is_on_overlay() && status.has_rounded_time());
  return file.is_local() && !may_be_in_image;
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
  const std::uint64_t offset =
      checksum_of(stamp).prefix() % digest_bucket_count * sizeof(DigestBucket);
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

  DigestBucket bucket{};
  use_table([&](const File& file) { file.read_at(offset, memory_of(bucket)); });
  for (const DigestSlot& slot : bucket) {
    if (slot.checksum == checksum_for(slot.digest)) return slot.digest;
  }

  const bool may_remember = writable_ && table_ && has_settled(path, *status);
  DigestSlot slot{.digest = digest_of_file(path), .checksum = {}};
  slot.checksum = checksum_for(slot.digest);
  const auto after = status_of(path, Links::follow);
  if (!after || stamp_of(*after) != stamp) {
    throw Error(ErrorCode::io, "{} changed while it was read", path);
  }
  if (may_remember) {
    use_table([&](const File& file) {
      file.write_at(offset + slot_to_replace(bucket) * sizeof slot,
                    {memory_of(slot).data(), sizeof slot});
    });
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
