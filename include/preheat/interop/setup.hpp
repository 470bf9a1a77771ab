#pragma once

#include <map>
#include <string>
#include <vector>

#include <preheat/interop/host_class.hpp>

namespace preheat {

/// What Inductor's keys do cover, each thing by its name: the thread count, the compiler and so
/// on. A difference costs a compile, and never a wrong result.
using InductorSetup = std::map<std::string, std::string>;

namespace detail {

inline constexpr const char* precompile_headers_variable =
    "TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS";

/// The setup of `program` under `environment`. Asks the C++ compiler for its version. Python's
/// prefix is left out unless `program` is Python, or a script that names it.
InductorSetup inductor_setup(const Variables& environment, const std::string& program = {});

/// How `here` differs from `there`, in the things that both know.
inline std::vector<std::string> differences(const InductorSetup& here, const InductorSetup& there) {
  std::vector<std::string> phrases;
  for (const auto& [what, value] : here) {
    if (const auto other = there.find(what); other != there.end() && other->second != value) {
      phrases.push_back(contrast(what, quote_if_needed(value), quote_if_needed(other->second)));
    }
  }
  return phrases;
}

}  // namespace detail
}  // namespace preheat
