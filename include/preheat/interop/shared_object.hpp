#pragma once

#include <string>
#include <string_view>

namespace preheat::detail {

enum class SharedObject {
  no,
  whole,
  /// Loading it would raise SIGBUS, while without it the tool builds it again.
  cut_short,
};

inline bool is_named_as_shared_object(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.ends_with(".so") || name.find(".so.") != std::string_view::npos;
}

/// Whether the file is a shared object for a CPU, by its ELF header or else by its name.
SharedObject examine_shared_object(const std::string& path);

}  // namespace preheat::detail
