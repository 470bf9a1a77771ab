// How each host of a job starts. Run it on many hosts at once, with the same PREHEAT_REMOTE: on
// Redis, each kernel is compiled on just one of them. With no remote, it uses the disk cache alone.

#include <cstdio>
#include <vector>

#include <preheat/core/shared_library.hpp>
#include <preheat/remote/remote.hpp>

#include "support/cpp_compiler.hpp"

using preheat::ArtifactType;

int main() try {
  auto& manager = preheat::ArtifactManager::global();
  preheat::remote::attach(manager);

  // The keys cover the compiler's version, flags and target, and the CPU. Hosts that differ in any
  // of them share the remote safely, and each kind gets code of its own.
  const example::CppCompiler compiler;
  std::vector<std::string> sources;
  std::vector<preheat::Key> keys;
  for (const int factor : {2, 3, 5}) {
    sources.push_back(fmt::format("extern \"C\" int scale(int x) {{ return {} * x; }}", factor));
    keys.push_back(compiler.key("scale", sources.back()));
  }

  manager.prefetch(ArtifactType::inductor, keys);

  int value = 1;
  int compiles = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const preheat::SharedLibrary kernel(
        manager.get_or_compile(ArtifactType::inductor, keys[i], [&](preheat::Inputs& inputs) {
          ++compiles;
          return compiler.compile(sources[i], inputs);
        }));
    value = kernel.function<int(int)>("scale")(value);
  }
  fmt::print("the result is {}, and this host compiled {} of {} kernels\n", value, compiles,
             keys.size());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
