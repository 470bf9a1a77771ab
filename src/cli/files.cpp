#include "files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include <preheat/core/folder.hpp>
#include <preheat/core/staged_file.hpp>

namespace preheat::cli {
namespace {

constexpr std::string_view executable_mark = "executable";

}  // namespace

Entry entry_from_file(const Key& key, const std::string& path) {
  if (path == "-") return {key, detail::File(dup(STDIN_FILENO), "stdin").read_to_end()};
  Entry entry{key, read_file(path)};
  const auto status = detail::status_of(path, detail::Links::follow);
  if (status && (status->permissions & S_IXUSR) != 0) entry.metadata = {executable_mark, nullptr};
  return entry;
}

bool is_stdout(const std::string& path) {
  std::error_code unlike;
  return path == "-" || std::filesystem::equivalent(path, "/dev/stdout", unlike);
}

void write_entry(const Entry& entry, const std::string& path) {
  using detail::File;
  if (is_stdout(path)) {
    File(dup(STDOUT_FILENO), "stdout").write(entry.content.view());
    return;
  }
  const auto status = detail::status_of(path, detail::Links::follow);
  if (status && status->kind == detail::FileStatus::Kind::other) {
    File::open(path, File::Access::stream).write(entry.content.view());
    return;
  }
  detail::OutputFile output(path);
  output.file().write(entry.content.view());
  if (entry.metadata.view() == executable_mark) {
    const std::uint32_t permissions = output.file().status().permissions;
    output.file().set_permissions(permissions | (permissions & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2);
  }
  output.commit();
}

}  // namespace preheat::cli
