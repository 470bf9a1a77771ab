#pragma once

#include <fstream>
#include <stdexcept>
#include <string>

namespace preheat::bench {

/// A figure of /proc/self/status, in bytes.
inline double memory(const std::string& name) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name + ':')) return 1024 * std::stod(line.substr(name.size() + 1));
  }
  throw std::runtime_error("the kernel does not report " + name);
}

}  // namespace preheat::bench
