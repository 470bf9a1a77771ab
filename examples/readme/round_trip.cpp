#include <cstdio>

#include <preheat/preheat.hpp>

int main() try {
  using preheat::ArtifactType;
  const std::string source = "c = a @ b";
  int compiles = 0;
  const auto compile = [&] {
    ++compiles;
    return "machine code for " + source;
  };

  // A key names everything that the result depends on.
  const preheat::Key key = preheat::KeyBuilder("matmul")
                               .add("source", source)
                               .add_shown("compiler", "toycc 1.4")
                               .add_shown("flags", "-O3")
                               .add_shown("target", "sm_90")
                               .build();

  // One caller on the machine compiles. The others wait, and share its result.
  auto& manager = preheat::ArtifactManager::global();
  const preheat::Bytes code = manager.get_or_compile(ArtifactType::inductor, key, compile);
  manager.save("model.preheat");

  // Another machine, with an empty cache, loads the bundle and compiles nothing.
  preheat::ArtifactManager elsewhere({.dir = "other-cache"});
  fmt::print("Loaded {}\n", elsewhere.load("model.preheat"));
  compiles = 0;
  const preheat::Bytes same = elsewhere.get_or_compile(ArtifactType::inductor, key, compile);
  return same == code && compiles == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
