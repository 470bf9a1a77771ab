#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include <preheat/core/api.hpp>
#include <preheat/heuristic/context.hpp>
#include <preheat/heuristic/metadata.hpp>

namespace preheat::detail {
class File;
}

namespace preheat::heuristic {

/// How one choice did. Less is better, and infinity is a failure.
struct Timing {
  std::string choice{};
  double feedback = 0;
};

/// Appends to a log in PyTorch's format, beside any number of other threads and processes.
///
/// Each thread keeps its last log open. The log may still be moved or removed between appends. A
/// name or a value that the format cannot hold throws an `Error` that names it, and nothing is
/// written.
class PREHEAT_API LogWriter {
 public:
  LogWriter(const std::filesystem::path& path, Metadata metadata);

  /// Throws as `append` would if the format cannot hold this context and these choices.
  void check(const Context& context, std::span<const std::string> choices) const;

  /// Throws as `append` would if the file is a log of something else, or has no room for these
  /// choices. Changes nothing.
  void check_file(std::span<const std::string> choices) const;

  /// Adds a row for each timing, in one write. Creates the log and its folder if need be, and
  /// removes a last line that a crash cut off.
  ///
  /// Throws `InconsistentMetadata` if the file is a log of something else, and an `Error` if it
  /// would pass `limits::heuristic_choices`.
  void append(const Context& context, std::span<const Timing> timings) const;

 private:
  /// A row up to its choice.
  std::string values_of(const Context& context) const;
  /// False if the file is blank, or has only a part of our header. Throws if it has another.
  bool has_header(const detail::File& file, std::uint64_t size) const;
  /// Checks and mends the locked file, which is of this size. Returns its size after that.
  std::uint64_t prepare(const detail::File& file, std::uint64_t size) const;

  std::string path_;
  Metadata metadata_;
  std::string header_;
};

}  // namespace preheat::heuristic
