#pragma once

#include <string>

#include <preheat/core/artifact.hpp>

namespace preheat::cli {

/// An entry with the content of a file, or of stdin for `-`. It remembers an executable bit.
Entry entry_from_file(const Key& key, const std::string& path);

/// Whether the path is `-`, or the file that stdout is redirected to.
bool is_stdout(const std::string& path);

/// Writes the content to stdout for `-`, straight to a device or pipe, or else as a whole file.
void write_entry(const Entry& entry, const std::string& path);

}  // namespace preheat::cli
