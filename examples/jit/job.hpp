#pragma once

#include <chrono>
#include <cstdio>
#include <exception>
#include <functional>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/core.h>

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

  /// The kernel, from the cache if it is there and `load` does not throw on it.
  preheat::Bytes get(const preheat::Key& key, const std::function<preheat::Bytes()>& compile,
                     const std::function<void(const preheat::Bytes&)>& load) {
    preheat::Bytes kernel = manager_.get_or_compile(
        preheat::ArtifactType::inductor, key,
        [&] {
          ++compiles_;
          return compile();
        },
        [&](const preheat::Bytes& hit) {
          try {
            load(hit);
            return true;
          } catch (const std::runtime_error&) {
            return false;
          }
        });
    ++kernels_;
    all_bytes_.update(kernel.view());
    return kernel;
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

/// Prints why a program failed, and gives its exit status.
inline int report_failure(const std::exception& error, const char* usage) {
  const bool is_misuse = dynamic_cast<const std::invalid_argument*>(&error) != nullptr;
  std::fprintf(stderr, "%s\n", error.what());
  if (is_misuse) std::fprintf(stderr, "usage: %s\n", usage);
  return is_misuse ? 2 : 1;
}

}  // namespace example
