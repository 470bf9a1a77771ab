#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

// What is learnt about a compile's inputs from the text of its files.

namespace preheat::detail {

/// The prerequisites of Makefile rules, as compilers write them.
std::vector<std::string> prerequisites_in(std::string_view rules);

/// The headers that a C, C++ or CUDA source asks for. Comments and inactive branches count too,
/// since a name too many only costs a look.
struct IncludedNames {
  std::set<std::string> quoted{};  ///< By `#include "name"`.
  std::set<std::string> angled{};  ///< By `#include <name>`.
  std::set<std::string> probed{};  ///< By `__has_include`, or a macro that ends like it.
  std::set<std::string>
      literals{};  ///< What else could be a header's name, in `#if` and `#define`.
  std::set<std::string> embedded{};   ///< By the assembler's `.incbin` and `.include`.
  bool has_computed_include = false;  ///< Whether an `#include` takes its name from a macro.
  bool has_computed_probe = false;
  /// What makes the result depend on more than files that can be named, such as `__TIME__`.
  std::string untracked{};

  static IncludedNames in(std::string_view source);
};

}  // namespace preheat::detail
