#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <preheat/artifact_manager.hpp>
#include <preheat/detail/core/file.hpp>

#include "support/captured_log.hpp"
#include "support/matchers.hpp"
#include "support/scratch.hpp"

namespace preheat::testing {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

inline constexpr ArtifactType kernel = ArtifactType::inductor;
/// What an entry of up to about 3,900 bytes is charged.
inline constexpr std::uint64_t small_charge = 4096 + 128;

inline Bytes bytes(std::string_view text) { return Bytes::copy_of(text); }

inline Bytes never_compiled() {
  ADD_FAILURE() << "compiled on a hit";
  return {};
}

inline std::vector<std::string> texts_of(const std::vector<EntryInfo>& entries) {
  std::vector<std::string> texts;
  texts.reserve(entries.size());
  for (const EntryInfo& entry : entries) texts.push_back(entry.key.text());
  return texts;
}

/// Every file under `folder` whose name holds `part`.
inline std::vector<fs::path> files_named(const fs::path& folder, std::string_view part) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const auto& file : fs::recursive_directory_iterator(folder, absent)) {
    if (file.path().filename().native().find(part) != std::string::npos) files.push_back(file);
  }
  return files;
}

/// Writes in place, as a failing disk or a careless tool would.
inline void overwrite(const fs::path& path, std::string_view content) {
  std::ofstream(path, std::ios::binary) << content;
}

inline void backdate(const fs::path& path, std::chrono::hours age) {
  detail::File::open(path, detail::File::Access::read)
      .touch(std::chrono::system_clock::now() - age);
}

/// Sets the fault injector for as long as this object lives.
struct ScopedFaults {
  explicit ScopedFaults(detail::FaultInjector injector) { detail::set_fault_injector(injector); }
  ~ScopedFaults() { detail::set_fault_injector(nullptr); }
};

class WithCacheFolder : public ::testing::Test {
 protected:
  std::vector<fs::path> entry_files() const { return files_named(dir, ".ph-entry"); }

  Scratch scratch;
  fs::path dir = scratch / "cache";
  Config config{.dir = dir};
  CapturedLog warnings;
};

}  // namespace preheat::testing
