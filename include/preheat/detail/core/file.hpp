#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <preheat/core/api.hpp>
#include <preheat/core/file.hpp>

namespace preheat::detail {

/// The `ErrorCode::io` of a volume or a quota that is full.
struct NoSpace : Error {
  explicit NoSpace(const Error& error) : Error(error) {}
};

/// For what preheat makes in a cache: whatever the umask, not everybody may write to it.
inline constexpr std::uint32_t own_file_permissions = 0664;
inline constexpr std::uint32_t own_folder_permissions = 0775;

struct PREHEAT_API FileStatus {
  enum class Kind { file, folder, link, other };

  Kind kind = Kind::other;
  std::uint64_t size = 0;
  std::uint64_t inode = 0;
  std::uint64_t links = 0;
  std::uint32_t permissions = 0;
  std::uint32_t owner = 0;
  Time modified{};
  /// When anything about the file last changed. No program can choose this time.
  Time changed{};
  std::uint64_t device = 0;

  bool is_mine() const;
  /// Whether the change time is a whole second, as on coarse file systems and in images.
  bool has_rounded_time() const {
    return changed == std::chrono::floor<std::chrono::seconds>(changed);
  }
};

/// An open file. Programs that this one executes do not inherit it.
class PREHEAT_API File {
 public:
  enum class Access {
    read,
    /// Reads a file of preheat's own: follows no link, never blocks, and leaves the access time.
    read_quietly,
    /// Reads and writes a file of preheat's own. Follows no link. Creates it, and its folder.
    update,
    /// Reads and appends. Creates the file, and its folder.
    append,
    /// Only writes, to a device or a pipe.
    stream,
  };
  enum class Lock { taken, busy, unsupported };

  /// Nothing if there is no such file.
  static std::optional<File> open_if_present(std::string path, Access access);
  static File open(const std::string& path, Access access);

  /// Takes over a descriptor. `path` is for messages.
  File(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File() { close(); }

  int descriptor() const noexcept { return descriptor_; }
  const std::string& path() const noexcept { return path_; }
  FileStatus status() const;
  /// Whether its file system is one that only this machine writes to.
  bool is_local() const;
  /// Whether it is on overlayfs, where changing a file of a lower layer first copies all of it.
  bool is_on_overlay() const;
  /// Whether it is in a read-only image, such as SquashFS, whose maker chose all of its times.
  bool is_in_image() const;

  /// Fills `out`, and returns how much it got: less only at the end of the file.
  std::size_t read_at(std::uint64_t offset, std::span<char> out) const;
  /// Up to `size` bytes, on the heap.
  Bytes read_at(std::uint64_t offset, std::size_t size) const;
  /// All of a regular file: mapped if it is large and local, else on the heap. Moves the position.
  Bytes contents() const;
  /// The first `size` bytes, mapped for writing. Null if the file is not local or cannot be mapped.
  std::shared_ptr<void> map_for_writing(std::size_t size) const;
  /// As `read_at`, from the current position. Works on a pipe.
  std::size_t read(std::span<char> out) const;
  /// `start`, and then everything from the current position on, up to `limits::artifact_size`.
  /// Works on a pipe. Very much passes through a scratch file, so that the heap stays small.
  /// A regular file that is past the limit is refused unread.
  Bytes read_to_end(std::string_view start = {}) const;

  void write_at(std::uint64_t offset, std::string_view data) const;
  /// Writes at the current position. Works on a pipe.
  void write(std::string_view data) const;
  /// Starts what is written on its way to the disk, so that a later sync finds less to wait for.
  void start_writeback(std::uint64_t offset, std::size_t size) const noexcept;
  void truncate(std::uint64_t size) const;
  void set_permissions(std::uint32_t permissions) const;

  /// Sets the modification time. Who may write the file but does not own it can only set the
  /// kernel's coarse "now". A file that is read-only to us stays as it is.
  void touch(Time time) const noexcept;

  /// Locks one byte for this open file. The kernel frees it when the last descriptor closes.
  Lock try_lock(std::uint64_t offset) const noexcept;
  void unlock(std::uint64_t offset) const noexcept;
  /// Whether another open file holds the byte; nothing if the file system has no locks.
  std::optional<bool> is_locked(std::uint64_t offset) const noexcept;

  void close() noexcept;

 private:
  int descriptor_;
  std::string path_;
};

/// The seam for tests of failure. The injector is asked before each file operation, by the name of
/// its system call, and answers 0 to let it run, an `errno` to fail it, or `short_transfer`.
using FaultInjector = int (*)(std::string_view operation);
inline constexpr int short_transfer = -1;
void set_fault_injector(FaultInjector injector);

}  // namespace preheat::detail
