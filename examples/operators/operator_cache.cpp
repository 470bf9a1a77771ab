// A library of tuned operators. Tuning a matmul compiles and times a candidate for each tile size.
// The operator cache keeps the winner, and later rebuilds it from its files with no tuning.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>

#include <fmt/ranges.h>

#include <preheat/core/shared_library.hpp>
#include <preheat/operators/operator_cache.hpp>

#include "support/cpp_compiler.hpp"
#include "support/matmul.hpp"

namespace {

using namespace example;

class Matmul {
 public:
  using Config = MatmulShape;

  explicit Matmul(preheat::OperatorFiles files)
      : files_(std::move(files)),
        library_(files_.at("library.so")),
        function_(library_.function<MatmulFunction>("matmul")) {}

  const preheat::OperatorFiles& files() const { return files_; }
  void run(MatmulProblem& problem) const { problem.run(function_); }

 private:
  preheat::OperatorFiles files_;
  preheat::SharedLibrary library_;
  MatmulFunction* function_;
};

std::shared_ptr<Matmul> tune(const CppCompiler& compiler, const MatmulShape& shape) {
  using Clock = std::chrono::steady_clock;
  MatmulProblem problem(shape);
  std::shared_ptr<Matmul> best;
  auto best_time = Clock::duration::max();
  for (const int tile : {8, 32, 128}) {
    const std::string source = matmul_source(shape, tile);
    const auto candidate = std::make_shared<Matmul>(preheat::OperatorFiles{
        {"source.cpp", source},
        {"schedule", fmt::format("tile={}", tile)},
        {"library.so", compiler.compile(source)},
    });
    const auto start = Clock::now();
    for (int repeat = 0; repeat < 10; ++repeat) candidate->run(problem);
    if (const auto time = Clock::now() - start; time < best_time) {
      best = candidate;
      best_time = time;
    }
  }
  return best;
}

}  // namespace

int main() try {
  const CppCompiler compiler;
  auto& cache = preheat::OperatorCache::global();
  cache.register_type<Matmul>(
      "matmul",
      fmt::format("tuner 1, {}, {}, {}", compiler.version(), compiler.target(), compiler.flags()),
      [](const MatmulShape& /*shape*/, const preheat::OperatorFiles& files) {
        return std::make_shared<Matmul>(files);
      });

  for (int round = 1; round <= 2; ++round) {
    for (const MatmulShape shape : {MatmulShape{16, 256, 128}, {100, 100, 100}}) {
      const char* how = "rebuilt from the database";
      const auto matmul = cache.get_or_build<Matmul>(shape, [&] {
        how = "tuned";
        return tune(compiler, shape);
      });
      MatmulProblem problem(shape);
      matmul->run(problem);
      problem.check();
      fmt::print("matmul {} with {}: {}\n", shape, matmul->files().at("schedule").view(), how);
    }
    cache.clear();  // The next round starts as a later process would.
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
