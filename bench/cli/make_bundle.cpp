// Writes a bundle of many small artifacts, for the commands to work on.
// usage: make_bundle BUNDLE COUNT SEED

#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include <preheat/bundle/writer.hpp>
#include <preheat/core/key_builder.hpp>

namespace {

/// From 200 bytes to 3 KB of text, which compresses about as assembly does.
std::string listing(std::uint64_t seed) {
  std::minstd_rand random(std::hash<std::string>()(std::to_string(seed)));
  std::string text = fmt::format("// kernel {}\n", seed);
  for (const std::size_t size = 200 + random() % 2800; text.size() < size;) {
    text += fmt::format("  fma.rn.f32 %f{}, %f{}, %f{};\n", random() % 64, random() % 64,
                        random() % 512);
  }
  return text;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::uint64_t count = std::stoull(arguments.at(1));
  std::mt19937_64 random(std::stoull(arguments.at(2)));
  std::vector<preheat::BundleItem> items;
  for (std::uint64_t number = 0; number < count; ++number) {
    const preheat::Key key = preheat::KeyBuilder(fmt::format("kernel{}", number % (count / 8 + 1)))
                                 .add("source", random())
                                 .add_shown("arch", 80 + number % 11)
                                 .build();
    // One in ten has the content of another.
    const std::uint64_t seed = number % 10 == 9 ? random() % number : number;
    items.push_back({preheat::ArtifactType::inductor, key, listing(seed).size(),
                     [key, seed] { return preheat::Entry{key, listing(seed)}; }});
  }
  preheat::save_bundle(arguments.at(0), items);
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
