#pragma once

#include <string>
#include <string_view>

#include <preheat/core/artifact.hpp>

namespace preheat::cli {

/// All of a file, or of stdin for `-`.
Bytes read_input(const std::string& path);

/// Whether the path is `-`, or the file that stdout is redirected to.
bool is_stdout(const std::string& path);

/// Writes to stdout for `-`, straight to a device or pipe, or else as a whole file.
void write_output(const std::string& path, std::string_view content, bool executable = false);

// The same with entries, which remember a file's executable bit.
Entry entry_from_file(const Key& key, const std::string& path);
void write_entry(const Entry& entry, const std::string& path);

}  // namespace preheat::cli
