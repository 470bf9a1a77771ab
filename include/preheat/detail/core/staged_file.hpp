#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <preheat/core/api.hpp>
#include <preheat/detail/core/file.hpp>

namespace preheat::detail {

/// A file that is written aside and then appears whole. Without a commit it leaves nothing.
///
/// Where the file system allows, it has no name until the commit, so that even a killed writer
/// leaves nothing. Elsewhere `sweep_staged_files` removes what killed writers left.
class PREHEAT_API StagedFile {
 public:
  static constexpr std::string_view name_prefix = ".preheat-staged-";

  /// `folder` must be on the file system that the file will be committed to.
  explicit StagedFile(std::string folder, std::uint32_t permissions = 0666);

  const File& file() const noexcept { return file_; }

  /// Whether a kill would leave the file behind.
  bool has_name() const noexcept { return !name_.path.empty(); }

  /// Gives the file its name, in place of any file or link that has it.
  void commit(const std::string& path);

 private:
  /// The name that the file has before its commit, if any. Removes it.
  struct Name {
    std::string path;
    ~Name();
  };

  std::string folder_;
  File file_{-1, {}};
  Name name_;
};

/// Throws an `Error` if the output is `-`, by which people mean stdout and never a file.
void refuse_dash(const std::string& path);

/// The file that a user's output path stands for, after any links. It need not exist. Throws an
/// `Error` if it is `-`, or anything but a regular file.
std::string resolve_output(const std::string& path);

/// A file that a user named as an output, at `resolve_output(path)`. One that it replaces gives it
/// its permissions.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);

  const File& file() const noexcept { return staged_.file(); }
  void commit() { staged_.commit(path_); }

 private:
  std::string path_;
  StagedFile staged_;
};

/// Content that is only passing through, and is larger than this, goes to a scratch file.
inline constexpr std::uint64_t most_on_heap = 64 << 20;

/// Removes the staged files in `folder` whose writers are dead. Another host's writer counts as
/// dead only after an hour with no write.
PREHEAT_API void sweep_staged_files(const std::string& folder);

}  // namespace preheat::detail
