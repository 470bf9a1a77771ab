// Takes steps in order: an ordinal or "current" prints that device, and "fork" goes on in a child.
// "compile" asks for an engine and an operator, and prints how many of them it had to build.
// A process looks its devices up once, so each case needs a process of its own.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include <preheat/engine/engine_cache.hpp>
#include <preheat/operators/operator_cache.hpp>

namespace {

struct Kernel {
  using Config = int;
  static preheat::OperatorFiles files() { return {}; }
};

int builds_needed() {
  int builds = 0;
  const preheat::EngineRequest request{
      .compiler = "c", .compiler_version = "1", .weights = preheat::digest_of(1)};
  preheat::EngineCache().get_or_build(preheat::digest_of("model"), request, [&] {
    ++builds;
    return preheat::Engine();
  });

  preheat::OperatorCache operators;
  operators.register_type<Kernel>(
      "kernel", "1", [](int, const preheat::OperatorFiles&) { return std::make_shared<Kernel>(); });
  operators.get_or_build<Kernel>(1, [&] {
    ++builds;
    return std::make_shared<Kernel>();
  });
  return builds;
}

}  // namespace

int main(int argc, char** argv) try {
  for (int i = 1; i < argc; ++i) {
    const std::string step = argv[i];
    if (step == "compile") {
      fmt::print("{}\n", builds_needed());
    } else if (step != "fork") {
      fmt::print("{}\n", step == "current" ? preheat::Device::current()
                                           : preheat::Device::current(std::stoi(step)));
      std::fflush(stdout);
    } else if (int status = 0; fork() != 0) {
      wait(&status);
      return status == 0 ? 0 : 1;
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
