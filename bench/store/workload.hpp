#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <preheat/artifact_manager.hpp>

#include "support/compare.hpp"
#include "support/scratch.hpp"

namespace preheat::bench {

inline constexpr ArtifactType kernel = ArtifactType::inductor;

inline void require(bool holds) {
  if (!holds) throw std::runtime_error("the benchmark's work failed");
}

inline Key numbered_key(std::size_t number) {
  return KeyBuilder("kernel").add("number", number).add_shown("arch", 90).build();
}

/// The plainest calls that read a file of known size into a new buffer, and mark it as used.
inline void bare_read(const std::string& path, std::size_t size) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const auto buffer = std::make_unique_for_overwrite<char[]>(size);
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = read(file, buffer.get() + done, size - done);
    require(count > 0);
    done += count;
  }
  futimens(file, nullptr);
  close(file);
}

/// The plainest calls that write a file: not whole-or-nothing, and with no bound.
inline void bare_write(const std::string& path, std::string_view content) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  while (!content.empty()) {
    const ssize_t count = write(file, content.data(), content.size());
    require(count > 0);
    content.remove_prefix(count);
  }
  close(file);
}

/// The same distinct contents, in a cache and as bare files.
struct Workload {
  Workload(std::size_t count, std::size_t content_size) : size(content_size) {
    std::filesystem::create_directory(scratch / "bare");
    for (std::size_t i = 0; i < count; ++i) {
      const Bytes content = testing::random_bytes(size, i);
      require(manager.put(kernel, keys.emplace_back(numbered_key(i)), content));
      bare_write(paths.emplace_back(scratch / "bare" / keys.back().text()), content.view());
    }
    sync();
  }

  void hit(std::size_t i) {
    manager.get_or_compile(kernel, keys[i], [] { return require(false), Bytes(); });
  }
  void read(std::size_t i) const { bare_read(paths[i], size); }

  std::size_t size;
  testing::Scratch scratch;
  ArtifactManager manager{{.dir = scratch / "cache"}};
  std::vector<Key> keys;
  std::vector<std::string> paths;
};

/// The mean seconds of `step(i)`, for each `i` below `count`.
template <class Step>
double mean_of(std::size_t count, Step step) {
  return seconds_of([&] {
           for (std::size_t i = 0; i < count; ++i) step(i);
         }) /
         static_cast<double>(count);
}

}  // namespace preheat::bench
