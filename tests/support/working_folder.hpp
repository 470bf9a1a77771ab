#pragma once

#include <filesystem>
#include <fstream>
#include <string_view>

namespace preheat::testing {

/// Makes a folder the working folder, for as long as this object lives.
class WorkingFolder {
 public:
  explicit WorkingFolder(const std::filesystem::path& folder) {
    create_directories(folder);
    current_path(folder);
  }
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;
  ~WorkingFolder() {
    std::error_code ignored;
    current_path(before_, ignored);
  }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
};

/// Writes the file in place, and always with the same time.
inline void write_source(const std::filesystem::path& path, std::string_view text) {
  create_directories(absolute(path).parent_path());
  std::ofstream(path, std::ios::binary) << text;
  last_write_time(path, std::chrono::file_clock::from_sys(std::chrono::sys_seconds()));
}

}  // namespace preheat::testing
