#pragma once

#include <map>
#include <string>
#include <vector>

#include <preheat/detail/interop/contents.hpp>

namespace preheat::detail {

/// A unit, and what comes before its files' paths in the folder that it is written to.
struct Placement {
  const PackedUnit* unit = nullptr;
  std::string prefix{};
};

/// Units that are written aside, inside a folder, and then moved into their places in it.
///
/// No link leads a write out of the folder, not even one that appears meanwhile. Without a commit
/// nothing is left, and what a killed process left is removed by the next.
class Staging {
 public:
  /// `folder` is open, and held with `lock_folder`. Of two files with one path, the later counts.
  Staging(const File& folder, const Bundle& bundle, const std::vector<Placement>& placements,
          const Progress& progress);

  /// Each placement's files, as they will lie on disk.
  const std::vector<Unit>& units() const noexcept { return units_; }

  /// Each file appears whole, in place of any file or link of its name, and a head appears after
  /// the files beside it. Throws if a link or a file stands where a folder must go.
  void commit() const;

 private:
  struct Tree {
    std::map<std::string, Tree, std::less<>> folders;
    std::map<std::string, bool> files;  ///< With whether each is a head.
  };
  /// Removes the staging folder.
  struct Remover {
    std::string path;
    ~Remover();
  };

  void make_subfolders() const;
  UnitFile write(const Placement& placement, const PackedFile& file, const Bytes& content) const;
  void move(const Tree& tree, const std::string& prefix, const File& target) const;

  const File& folder_;
  std::string canonical_path_;
  /// What the group may do with new files, if it shares the folder on purpose.
  std::uint32_t group_permissions_;
  Remover remover_;
  File aside_{-1, {}};
  Tree tree_;
  std::vector<Unit> units_;
};

}  // namespace preheat::detail
