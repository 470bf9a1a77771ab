// A JIT for the CPU: it generates a matmul for each shape, compiles it with the system's compiler
// unless it is cached, loads it and checks its result.

#include <preheat/core/shared_library.hpp>

#include "job.hpp"
#include "support/cpp_compiler.hpp"
#include "support/matmul.hpp"

int main(int argc, char** argv) try {
  using namespace example;
  const Arguments arguments(argc, argv, {"--save", "--load"});
  if (!arguments.files.empty()) throw std::invalid_argument("cpu_jit takes no files");
  Job job(arguments);
  const CppCompiler compiler({"-std=c++20", "-O3", "-march=native"});

  for (const MatmulShape shape : {MatmulShape{1, 256, 256}, {32, 96, 64}, {61, 67, 71}}) {
    for (const int tile : {8, 16, 32, 64}) {
      const std::string source = matmul_source(shape, tile);
      bool was_cached = true;
      const preheat::Bytes code = preheat::ArtifactManager::global().get_or_compile(
          preheat::ArtifactType::inductor, compiler.key("matmul", source),
          [&](preheat::Inputs& inputs) {
            was_cached = false;
            return compiler.compile(source, inputs);
          },
          loads_as<preheat::SharedLibrary>);
      job.count(code, was_cached);
      const preheat::SharedLibrary library(code);

      MatmulProblem problem(shape);
      problem.run(library.function<MatmulFunction>("matmul"));
      problem.check();
    }
  }
  fmt::print("every kernel ran and gave the right product\n");
  job.finish();
} catch (const std::exception& error) {
  return example::report_failure(error, "cpu_jit [--load BLOB] [--save BLOB]");
}
