#include "files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/staged_file.hpp>
#include <preheat/detail/core/url_text.hpp>

namespace preheat::cli {
namespace {

constexpr std::string_view executable_mark = "executable";

}  // namespace

Bytes read_input(const std::string& path) {
  detail::refuse_url("read", path);
  return path == "-" ? detail::File(dup(STDIN_FILENO), "stdin").read_to_end() : read_file(path);
}

bool is_stdout(const std::string& path) {
  std::error_code unlike;
  return path == "-" || std::filesystem::equivalent(path, "/dev/stdout", unlike);
}

void write_output(const std::string& path, std::string_view content, bool executable) {
  using detail::File;
  if (is_stdout(path)) {
    File(dup(STDOUT_FILENO), "stdout").write(content);
    return;
  }
  const auto status = detail::status_of(path, detail::Links::follow);
  if (status && status->kind == detail::FileStatus::Kind::other) {
    File::open(path, File::Access::stream).write(content);
    return;
  }
  detail::OutputFile output(path);
  output.file().write(content);
  if (executable) {
    const std::uint32_t permissions = output.file().status().permissions;
    output.file().set_permissions(permissions | (permissions & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2);
  }
  output.commit();
}

Entry entry_from_file(const Key& key, const std::string& path) {
  const auto status = path == "-" ? std::nullopt : detail::status_of(path, detail::Links::follow);
  // Not every file can be mapped, and one that is read would first fill the memory.
  if (status && status->size > limits::artifact_size) {
    throw Error(ErrorCode::limit_exceeded, "{} is {}, and the limit is {}", path,
                format_size(status->size), format_size(limits::artifact_size));
  }
  Entry entry{key, read_input(path)};
  if (status && (status->permissions & S_IXUSR) != 0) entry.metadata = {executable_mark, nullptr};
  return entry;
}

void write_entry(const Entry& entry, const std::string& path) {
  write_output(path, entry.content.view(), entry.metadata.view() == executable_mark);
}

}  // namespace preheat::cli
