#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <preheat/bundle/reader.hpp>
#include <preheat/core/api.hpp>
#include <preheat/interop/host_class.hpp>

// What a bundle from `pack` or `run` holds. docs/formats/packed-folder.md describes it.

namespace preheat {

/// How many files went into a bundle, or came out of one.
struct FileTally {
  std::size_t count = 0;
  std::uint64_t size = 0;

  void add(std::uint64_t file_size) {
    ++count;
    size += file_size;
  }

  /// As in `3 files, 1.5 MiB`.
  std::string summary() const {
    return fmt::format("{}, {}", detail::counted(count, "file", "files"), format_size(size));
  }
};

/// What release 0.2.0 recorded of Inductor's surroundings: the thread count, the compiler and so
/// on.
using InductorSetup = std::map<std::string, std::string>;

/// The part of a bundle that serves one class of hosts.
struct PackedClass {
  std::optional<HostClass> host_class{};  ///< Nothing for the files that serve any host.
  std::vector<InductorSetup> setups{};
  FileTally files{};
};

/// The classes that the bundle has files for, by id. The id of files that serve any host is `any`.
PREHEAT_API std::map<std::string, PackedClass> host_classes(const Bundle& bundle);

}  // namespace preheat
