#pragma once

#include <chrono>
#include <cstdio>
#include <exception>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <preheat/artifact_manager.hpp>

namespace example {

/// A command line of options that each take a value, and of other words.
struct Arguments {
  std::map<std::string, std::string> options;
  std::vector<std::string> files;

  Arguments(int argc, char** argv, const std::set<std::string>& known) {
    for (int i = 1; i < argc; ++i) {
      const std::string word = argv[i];
      if (!word.starts_with('-')) {
        files.push_back(word);
      } else if (!known.contains(word)) {
        throw std::invalid_argument("there is no option " + word);
      } else if (++i == argc) {
        throw std::invalid_argument(word + " needs a value");
      } else {
        options[word] = argv[i];
      }
    }
  }
};

/// One run of a JIT: it loads the blob of `--load`, gets kernels, and saves the blob of `--save`.
class Job {
 public:
  explicit Job(const Arguments& arguments) : options_(arguments.options) {
    if (options_.contains("--load")) {
      fmt::print("loaded {}\n", manager_.load(options_["--load"]).summary());
    }
  }

  /// Notes a kernel that the run has got.
  void count(const preheat::Bytes& kernel, bool was_cached) {
    ++kernels_;
    if (!was_cached) ++compiles_;
    all_bytes_.update(kernel.view());
  }

  void finish() {
    if (options_.contains("--save")) {
      fmt::print("saved {}\n", manager_.save(options_["--save"]).summary());
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    fmt::print("kernels={} compiles={} seconds={:.3f} digest={:.16}\n", kernels_, compiles_,
               elapsed.count(), all_bytes_.finish().hex());
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  preheat::ArtifactManager& manager_ = preheat::ArtifactManager::global();
  std::map<std::string, std::string> options_;
  int kernels_ = 0;
  int compiles_ = 0;
  preheat::Sha256 all_bytes_;
};

/// Accepts a hit that a `Module`, such as a `SharedLibrary`, can be made of.
template <class Module>
bool loads_as(const preheat::Bytes& hit) try {
  const Module trial(hit);
  return true;
} catch (const std::runtime_error&) {
  return false;
}

/// Prints why a program failed, and gives its exit status.
inline int report_failure(const std::exception& error, const char* usage) {
  const bool is_misuse = dynamic_cast<const std::invalid_argument*>(&error) != nullptr;
  std::fprintf(stderr, "%s\n", error.what());
  if (is_misuse) std::fprintf(stderr, "usage: %s\n", usage);
  return is_misuse ? 2 : 1;
}

}  // namespace example
