#pragma once

#include <map>
#include <string>

#include <preheat/detail/store/input_list.hpp>

namespace preheat::detail {

/// Collects the inputs of one compile, which starts when this object is made.
class InputRecorder {
 public:
  /// If it `is_expected` to get inputs, it first waits for a tick of the clock of files. A file
  /// that was written just before could otherwise not be told from one that changed just after.
  InputRecorder(FileDigests digests, bool is_expected);

  /// Records what is at the path. Returns whether that is a file.
  bool add(const std::string& path);
  void mark_incomplete(std::string reason);

  bool is_empty() const { return states_.empty() && gap_.empty(); }

  /// Throws an `Error` that says why, unless the list is known to hold what the compile saw.
  InputList finish();

 private:
  FileDigests digests_;
  Time start_;
  std::map<std::string, FileState> states_;
  std::string gap_;
};

}  // namespace preheat::detail
