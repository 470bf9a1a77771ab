#pragma once

#include <concepts>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <preheat/core/api.hpp>

namespace preheat {

namespace detail {
class InputRecorder;
}

/// The files that a compile reads, and that its key could not name beforehand. A hit needs each to
/// have the same content, whatever its time.
///
/// Report a file before or after it is read. If one changes during the compile or cannot be read,
/// the result is not stored, and a warning says why. No call throws for a file's troubles. A path
/// that is relative, or lies under the working folder, is looked for under the working folder of
/// each later caller, so that a checkout at another path hits. Use it from one thread at a time.
class PREHEAT_API Inputs {
 public:
  /// The sources that a preprocessor got from memory, by the names that it knows them by.
  using Texts = std::multimap<std::string, std::string_view>;

  explicit Inputs(detail::InputRecorder& recorder) : recorder_(recorder) {}
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;

  void add_file(const std::filesystem::path& path);

  /// A place where the compile looked for a file, which need not be there. If none is, a file that
  /// appears later is a miss.
  void add_lookup(const std::filesystem::path& path);

  /// The sources and headers that a C, C++ or CUDA preprocessor read, and its search folders in
  /// order. It also adds each place where a new header would be found first, or would change a
  /// `__has_include`.
  void add_headers(const std::vector<std::string>& files, const std::vector<std::string>& folders,
                   const Texts& texts = {});

  /// As `add_headers`, for the files in Makefile rules such as those that `-MD` writes.
  void add_depfile(const std::filesystem::path& path, const std::vector<std::string>& folders = {},
                   const Texts& texts = {});

  /// Says that not all inputs are known, so that the result is not stored.
  void mark_incomplete(std::string reason);

 private:
  detail::InputRecorder& recorder_;
};

/// A compile function that takes `Inputs`. One that also works without, as the result of
/// `std::bind` does, is called without.
template <class Compile>
concept ReportsInputs = std::invocable<Compile&, Inputs&> && !std::invocable<Compile&>;

/// The search folders, in order, in what GCC or Clang prints under `-v` with `LC_ALL=C`.
PREHEAT_API std::vector<std::string> search_folders_in(std::string_view report);

}  // namespace preheat
