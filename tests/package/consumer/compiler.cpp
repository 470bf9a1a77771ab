#include <cstdio>
#include <unordered_map>

#include <boost/version.hpp>

#include <preheat/artifact_manager.hpp>
#include <preheat/core/archive/out.hpp>

namespace {

struct Options {
  std::optional<int> warps = 4;
  std::variant<int, std::string> target = "sm_90";
  std::unordered_map<std::string, std::vector<double>> scales = {
      {"a", {0.5}}, {"b", {}}, {"c", {2}}};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& BOOST_SERIALIZATION_NVP(warps) & BOOST_SERIALIZATION_NVP(target) & scales;
  }
};

}  // namespace

/// Prints the versions of Boost and fmt, and a key.
void compile_and_save(const char* bundle) {
  const preheat::Key key =
      preheat::KeyBuilder("matmul").add("options", Options()).add_shown("arch", 90).build();
  auto& manager = preheat::ArtifactManager::global();
  manager.put(preheat::ArtifactType::inductor, key, preheat::encode(Options()));
  manager.record(preheat::ArtifactType::pgo, "profile", std::string(100'000, 'x'));
  manager.save(bundle);
  std::printf("%d %d %s\n", BOOST_VERSION, FMT_VERSION, key.text().c_str());
}
