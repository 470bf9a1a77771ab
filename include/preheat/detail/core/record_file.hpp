#pragma once

#include <optional>
#include <string>

#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/seal.hpp>

// Small files of notes, whose loss costs only time.

namespace preheat::detail {

inline constexpr std::string_view record_file_magic = "preheatW";

template <class Record>
void write_record(const std::string& path, const Record& record) {
  write_file(path, seal(record_file_magic, encode(record)));
}

/// Nothing if the file is absent, damaged or in another release's form.
template <class Record>
std::optional<Record> read_record(const std::string& path) try {
  const auto file = File::open_if_present(path, File::Access::read_quietly);
  const Bytes bytes = file ? file->contents() : Bytes();
  if (!unseal(record_file_magic, bytes.view())) return std::nullopt;
  return decode<Record>(bytes.slice(seal_size));
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace preheat::detail
