#pragma once

#include <string>

namespace preheat::detail {

enum class SharedObject {
  no,
  whole,
  /// Loading it would raise SIGBUS, while without it the tool builds it again.
  cut_short,
};

/// Whether the file is a shared object for a CPU, by its ELF header or else by its name.
SharedObject examine_shared_object(const std::string& path);

}  // namespace preheat::detail
