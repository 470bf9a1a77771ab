#pragma once

#include <string>
#include <vector>

#include <preheat/core/key.hpp>
#include <preheat/detail/store/file_digests.hpp>

// The inputs that an entry's key carries. docs/formats/inputs.md has the format.

namespace preheat::detail {

/// The paths that one compile looked at, and what it found at each.
struct InputList {
  /// The compile's working folder, if any absolute path lies under it.
  std::string origin{};
  /// Sorted. Those of a list that was read from a key are valid while that key is.
  std::vector<Bytes> paths{};
  std::vector<FileState> states{};

  /// What is at the paths now, for a caller in this working folder. Throws an `Error` if a file
  /// cannot be read, or if it is unclear which of two different files is meant.
  std::vector<FileState> observe(FileDigests& digests) const;

  /// The first difference from `now`, as in `kernel.cuh has changed`; empty if there is none.
  std::string change_to(const std::vector<FileState>& now) const;

  /// The key under which the result of `key` is kept for these states of the paths, once the
  /// result for other inputs has taken its place.
  Key variant_key(const Key& key, const std::vector<FileState>& found) const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & origin & paths & states;
  }
};

/// `key`, carrying the lists: first the entry's own, and then those of earlier results.
Key with_input_lists(const Key& key, const std::vector<InputList>& lists);

// The reverse, for a key that has `inputs()`. Both throw an `Error` if they cannot be read.
InputList own_input_list(const Key& key);
std::vector<InputList> all_input_lists(const Key& key);

/// Why the inputs that `key` carries do not hold now; empty if they do, or if it has none.
std::string stale_input_of(const Key& key, FileDigests& digests);

}  // namespace preheat::detail
