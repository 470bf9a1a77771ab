#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <utility>

#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/mapping.hpp>

#include "spool.hpp"
#include "system_call.hpp"

namespace preheat {
namespace detail {
namespace {

int open_descriptor(const std::string& path, int flags) {
  return system_call("open",
                     [&] { return ::open(path.c_str(), flags | O_CLOEXEC, own_file_permissions); });
}

/// Opens the file, or creates it, in a folder that may itself be missing.
File open_or_create(const std::string& path, int flags) {
  if (const int existing = open_descriptor(path, flags); existing != -1) return {existing, path};
  if (errno != ENOENT) throw_errno("open", path);

  make_folders(parent_of(path), own_folder_permissions);
  const int descriptor = open_descriptor(path, flags | O_CREAT);
  if (descriptor == -1) throw_errno("create", path);
  File created(descriptor, path);
  share_with_group(created, parent_of(path));
  return created;
}

/// 0 if it is unknown.
std::uint32_t file_system_of(int descriptor) {
  struct statfs system{};
  system_call("fstatfs", [&] { return fstatfs(descriptor, &system); });
  return static_cast<std::uint32_t>(system.f_type);
}

/// Whether only this kernel can take the file's pages away. Elsewhere, another host that removed
/// a mapped file would raise SIGBUS here.
bool is_local(int descriptor) {
  constexpr std::uint32_t zfs = 0x2fc12fc1;
  constexpr auto local = std::to_array<std::uint32_t>(
      {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC,
       RAMFS_MAGIC, OVERLAYFS_SUPER_MAGIC, SQUASHFS_MAGIC, EROFS_SUPER_MAGIC_V1, zfs});
  return std::ranges::count(local, file_system_of(descriptor)) != 0;
}

/// Null if the file is not local, or cannot be mapped.
std::shared_ptr<void> map(int descriptor, std::size_t size, int protection) {
  if (!is_local(descriptor)) return nullptr;
  void* start = MAP_FAILED;
  system_call("mmap", [&] {
    start = mmap(nullptr, size, protection, MAP_SHARED, descriptor, 0);
    return 0;
  });
  if (start == MAP_FAILED) return nullptr;
  return {start, [size](void* mapped) { munmap(mapped, size); }};
}

/// Moves `size` bytes, as `call(done, some)`. Returns how many: fewer only if a read meets the end.
template <class Call>
std::size_t transfer(std::string_view verb, const std::string& path, std::size_t size, Call call) {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = system_call(verb, size - done, std::bind_front(call, done));
    if (count == -1) throw_errno(verb, path);
    if (count == 0 && verb == "read") break;
    done += count;
  }
  return done;
}

/// As `transfer`, in pieces, so that content that is passing through is never all in memory.
template <class Call>
void write_in_pieces(const std::string& path, std::string_view data, Call call) {
  transfer("write", path, data.size(), [&](std::size_t done, std::size_t some) {
    const ssize_t count = call(done, std::min<std::size_t>(some, 8 << 20));
    if (count > 0) release_pages(data.substr(done, count));
    return count;
  });
}

/// A write past `ulimit -f` would end the program. With no `offset`, the write is at the end.
void check_file_size_limit(const File& file, std::optional<std::uint64_t> offset,
                           std::size_t size) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
  const FileStatus status = file.status();
  if (status.kind == FileStatus::Kind::file &&
      offset.value_or(status.size) + size > limit.rlim_cur) {
    errno = EFBIG;
    throw_errno("write", file.path());
  }
}

Time to_time(const timespec& time) {
  return Time(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

struct flock one_byte(short type, std::uint64_t offset) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(offset);
  range.l_len = 1;
  return range;
}

}  // namespace

void set_fault_injector(FaultInjector injector) { fault_injector = injector; }

FileStatus to_status(const struct stat& raw) {
  FileStatus status;
  if (S_ISREG(raw.st_mode)) status.kind = FileStatus::Kind::file;
  if (S_ISDIR(raw.st_mode)) status.kind = FileStatus::Kind::folder;
  if (S_ISLNK(raw.st_mode)) status.kind = FileStatus::Kind::link;
  status.size = raw.st_size;
  status.inode = raw.st_ino;
  status.links = raw.st_nlink;
  status.permissions = raw.st_mode & ALLPERMS;
  status.owner = raw.st_uid;
  status.modified = to_time(raw.st_mtim);
  status.changed = to_time(raw.st_ctim);
  status.device = raw.st_dev;
  return status;
}

bool FileStatus::is_mine() const { return owner == geteuid(); }

std::optional<File> File::open_if_present(std::string path, Access access) {
  if (access == Access::update) return open_or_create(path, O_RDWR | O_NOFOLLOW);
  if (access == Access::append) return open_or_create(path, O_RDWR | O_APPEND);

  int flags = access == Access::stream ? O_WRONLY : O_RDONLY;
  if (access == Access::read_quietly) flags |= O_NOFOLLOW | O_NONBLOCK | O_NOATIME;
  int descriptor = open_descriptor(path, flags);
  // Only its owner may leave a file's access time alone.
  if (descriptor == -1 && errno == EPERM) descriptor = open_descriptor(path, flags & ~O_NOATIME);
  if (descriptor != -1) return File(descriptor, std::move(path));
  if (errno_says_absent()) return std::nullopt;
  throw_errno("open", path);
}

File File::open(const std::string& path, Access access) {
  if (auto file = open_if_present(path, access)) return std::move(*file);
  errno = ENOENT;
  throw_errno("open", path);
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

void File::close() noexcept {
  if (descriptor_ != -1) ::close(std::exchange(descriptor_, -1));
}

FileStatus File::status() const {
  struct stat raw{};
  if (system_call("fstat", [&] { return fstat(descriptor_, &raw); }) != 0) {
    throw_errno("examine", path_);
  }
  return to_status(raw);
}

bool File::is_local() const { return detail::is_local(descriptor_); }

bool File::is_on_overlay() const { return file_system_of(descriptor_) == OVERLAYFS_SUPER_MAGIC; }

bool File::is_in_image() const {
  const std::uint32_t system = file_system_of(descriptor_);
  return system == SQUASHFS_MAGIC || system == EROFS_SUPER_MAGIC_V1;
}

std::size_t File::read_at(std::uint64_t offset, std::span<char> out) const {
  return transfer("read", path_, out.size(), [&](std::size_t done, std::size_t some) {
    return pread(descriptor_, out.data() + done, some, static_cast<off_t>(offset + done));
  });
}

Bytes File::read_at(std::uint64_t offset, std::size_t size) const {
  std::size_t got = 0;
  Bytes bytes = Bytes::create(size, [&](std::span<char> out) { got = read_at(offset, out); });
  if (got < size) bytes = bytes.slice(0, got);
  return bytes;
}

Bytes File::contents() const {
  // A seek tells the size in a third of the time of `status`, and each hit asks.
  const off_t size = lseek(descriptor_, 0, SEEK_END);
  if (size == -1) throw_errno("read", path_);
  // A folder's end is no size. Reading it says what it is.
  if (size == std::numeric_limits<off_t>::max()) return read_at(0, 1);
  // Below this, a copy costs less than the page tables.
  constexpr off_t smallest_mapped = 1 << 20;
  if (const auto mapped = size >= smallest_mapped ? map(descriptor_, size, PROT_READ) : nullptr) {
    return {{static_cast<const char*>(mapped.get()), static_cast<std::size_t>(size)},
            note_mapping(mapped, size)};
  }
  return read_at(0, size);
}

std::shared_ptr<void> File::map_for_writing(std::size_t size) const {
  return map(descriptor_, size, PROT_READ | PROT_WRITE);
}

std::size_t File::read(std::span<char> out) const {
  return transfer("read", path_, out.size(), [&](std::size_t done, std::size_t some) {
    return ::read(descriptor_, out.data() + done, some);
  });
}

Bytes File::read_to_end(std::string_view start) const {
  Spool spool(path_);
  spool.append(start);
  if (const FileStatus found = status(); found.kind == FileStatus::Kind::file) {
    const auto position = static_cast<std::uint64_t>(lseek(descriptor_, 0, SEEK_CUR));
    spool.check_room_for(found.size - std::min(position, found.size));
  }
  std::vector<char> piece(64 << 10);
  for (std::size_t count = piece.size(); count == piece.size();) {
    count = read(piece);
    spool.append({piece.data(), count});
  }
  return std::move(spool).take();
}

void File::write_at(std::uint64_t offset, std::string_view data) const {
  check_file_size_limit(*this, offset, data.size());
  write_in_pieces(path_, data, [&](std::size_t done, std::size_t some) {
    return pwrite(descriptor_, &data[done], some, static_cast<off_t>(offset + done));
  });
}

void File::write(std::string_view data) const {
  check_file_size_limit(*this, std::nullopt, data.size());
  write_in_pieces(path_, data, [&](std::size_t done, std::size_t some) {
    return ::write(descriptor_, &data[done], some);
  });
}

void File::start_writeback(std::uint64_t offset, std::size_t size) const noexcept {
  sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size),
                  SYNC_FILE_RANGE_WRITE);
}

void File::truncate(std::uint64_t size) const {
  if (system_call("truncate", [&] { return ftruncate(descriptor_, static_cast<off_t>(size)); }) !=
      0) {
    throw_errno("shorten", path_);
  }
}

void File::set_permissions(std::uint32_t permissions) const {
  if (system_call("chmod", [&] { return fchmod(descriptor_, permissions); }) != 0) {
    throw_errno("set the permissions of", path_);
  }
}

void File::touch(Time time) const noexcept {
  const auto times = times_for_touch(time);
  if (system_call("touch", [&] { return futimens(descriptor_, times.data()); }) != 0 &&
      errno == EPERM) {
    futimens(descriptor_, nullptr);
  }
}

File::Lock File::try_lock(std::uint64_t offset) const noexcept {
  auto range = one_byte(F_WRLCK, offset);
  if (system_call("lock", [&] { return fcntl(descriptor_, F_OFD_SETLK, &range); }) == 0) {
    return Lock::taken;
  }
  // EACCES is how some file systems say "held", and how a security policy says "never".
  const bool held = errno == EAGAIN || (errno == EACCES && is_locked(offset).value_or(false));
  return held ? Lock::busy : Lock::unsupported;
}

void File::unlock(std::uint64_t offset) const noexcept {
  auto range = one_byte(F_UNLCK, offset);
  fcntl(descriptor_, F_OFD_SETLK, &range);
}

std::optional<bool> File::is_locked(std::uint64_t offset) const noexcept {
  auto range = one_byte(F_WRLCK, offset);
  if (system_call("lock", [&] { return fcntl(descriptor_, F_OFD_GETLK, &range); }) != 0) {
    return std::nullopt;
  }
  return range.l_type != F_UNLCK;
}

}  // namespace detail

Bytes read_file(const std::string& path) {
  const auto file = detail::File::open(path, detail::File::Access::read);
  const auto status = file.status();
  // Files under /proc claim to be empty.
  const bool sized = status.kind == detail::FileStatus::Kind::file && status.size > 0;
  return sized ? file.contents() : file.read_to_end();
}

}  // namespace preheat
