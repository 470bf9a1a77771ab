#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/parallel.hpp>
#include <preheat/detail/core/record_file.hpp>
#include <preheat/detail/interop/ninja.hpp>
#include <preheat/detail/interop/unit.hpp>

namespace preheat::detail {
namespace {

using NinjaInputsByOutput = std::map<std::string, std::vector<std::string>>;

std::string absolute_in(const std::string& folder, std::string_view path) {
  return std::filesystem::absolute(folder) / path;
}

/// Each output's sources and headers, from version 4 of `.ninja_deps`. After a header of 16 bytes,
/// each record starts with its size, whose top bit marks a list of numbers of earlier paths.
NinjaInputsByOutput read_dependencies(const std::string& folder) {
  constexpr std::string_view header("# ninjadeps\n\4\0\0\0", 16);
  const auto file = File::open_if_present(join_path(folder, ".ninja_deps"), File::Access::read);
  const Bytes log = file ? file->contents() : Bytes();
  if (!log.view().starts_with(header)) return {};
  const auto number_at = [](std::string_view bytes, std::size_t at) {
    std::uint32_t number = 0;
    bytes.substr(at).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  };

  std::vector<std::string> paths;
  NinjaInputsByOutput dependencies;
  for (std::string_view rest = log.view().substr(header.size()); rest.size() > 4;) {
    const std::uint32_t head = number_at(rest, 0);
    const std::string_view record = rest.substr(4, head & 0x7fff'ffff);
    if (record.size() != (head & 0x7fff'ffff) || record.size() < 4) break;
    rest.remove_prefix(4 + record.size());
    if (head >> 31 == 0) {
      // A path is padded with NULs, and followed by a check number.
      paths.push_back(
          absolute_in(folder, record.substr(0, std::min(record.find('\0'), record.size() - 4))));
    } else if (number_at(record, 0) < paths.size()) {
      auto& inputs = dependencies[paths[number_at(record, 0)]] = {};
      // The output's time lies between.
      for (std::size_t at = 12; at < record.size(); at += 4) {
        if (number_at(record, at) < paths.size()) inputs.push_back(paths[number_at(record, at)]);
      }
    }
  }
  return dependencies;
}

/// A file that is gone has a checksum of zeros.
std::map<std::string, Checksum> checksums_of(const std::set<std::string>& paths) {
  const auto pairs =
      parallel_filter_map(std::vector(paths.begin(), paths.end()), [](const std::string& path) {
        const auto file = File::open_if_present(path, File::Access::read);
        return std::optional(
            std::pair(path, file ? checksum_of(file->contents().view()) : Checksum()));
      });
  return {pairs.begin(), pairs.end()};
}

std::string replace_everywhere(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// Writes the roots of a build as numbers, and back.
class NinjaRoots {
 public:
  explicit NinjaRoots(const NinjaBuild& build) {
    roots_.emplace_back(std::filesystem::absolute(build.folder), "<0>");
    for (std::size_t i = 0; i < build.roots.size(); ++i) {
      if (build.roots[i].size() > 1)
        roots_.emplace_back(build.roots[i], fmt::format("<{}>", i + 1));
    }
    std::ranges::stable_sort(roots_, std::greater(), [](const auto& r) { return r.first.size(); });
  }

  std::string hide(std::string text) const {
    for (const auto& [root, mark] : roots_) text = replace_everywhere(std::move(text), root, mark);
    return text;
  }
  std::string show(std::string text) const {
    for (const auto& [root, mark] : roots_) text = replace_everywhere(std::move(text), mark, root);
    return text;
  }

 private:
  std::vector<std::pair<std::string, std::string>> roots_;
};

struct NinjaRecord {
  std::string salt{};
  Checksum commands{};
  /// The files outside the folder that were read, and all in it, with their roots hidden.
  std::map<std::string, Checksum> files{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & salt & commands & files;
  }
};

std::string record_path(const NinjaBuild& build) {
  return join_path(build.folder, "preheat.inputs");
}

/// A path in a macro, or one to search at run time, becomes part of the output, and so stays.
Checksum commands_of(const NinjaBuild& build, const NinjaRoots& roots) {
  std::vector<std::string> words =
      split_list(read_file(join_path(build.folder, "build.ninja")).view(), ' ');
  for (std::size_t i = 1; i < words.size(); ++i) {
    const bool is_path =
        words[i].starts_with('/') || words[i].starts_with("-I") || words[i].starts_with("-L");
    if (is_path && words[i - 1].find("rpath") == std::string::npos) words[i] = roots.hide(words[i]);
  }
  return checksum_of(encode(words));
}

/// What the commands name by an absolute path: compilers, libraries, and sources with no list of
/// headers.
std::set<std::string> files_named_in_build(const std::string& folder) {
  std::set<std::string> paths;
  for (const std::string& line :
       split_list(read_file(join_path(folder, "build.ninja")).view(), '\n')) {
    for (const std::string& word : split_list(replace_everywhere(line, "$ ", "\t"), ' ')) {
      const std::string path = replace_everywhere(word, "\t", " ");
      if (!path.starts_with('/')) continue;
      if (std::error_code unknown; std::filesystem::is_regular_file(path, unknown))
        paths.insert(path);
    }
  }
  return paths;
}

}  // namespace

std::map<std::string, Checksum> ninja_inputs(const std::string& folder) {
  std::set<std::string> paths;
  if (exists(join_path(folder, "build.ninja"))) paths = files_named_in_build(folder);
  for (const auto& [output, inputs] : read_dependencies(folder))
    paths.insert(inputs.begin(), inputs.end());
  const std::string inside = absolute_in(folder, "");
  std::erase_if(paths, [&](const std::string& path) { return path.starts_with(inside); });
  return checksums_of(paths);
}

std::optional<std::string> first_changed(const std::map<std::string, Checksum>& inputs) {
  std::set<std::string> paths;
  for (const auto& [path, checksum] : inputs) paths.insert(path);
  for (const auto& [path, checksum] : checksums_of(paths)) {
    if (checksum != inputs.at(path)) return path;
  }
  return std::nullopt;
}

void NinjaBuild::seal() const {
  const NinjaRoots hidden(*this);
  std::set<std::string> own;
  for (const UnitFile& file : list_files(tool_named(""), folder).files) {
    const bool is_bookkeeping = file.path.starts_with(".ninja_") || file.path == "build.ninja" ||
                                file.path == "preheat.inputs";
    if (!is_bookkeeping) own.insert(absolute_in(folder, file.path));
  }
  auto files = ninja_inputs(folder);
  files.merge(checksums_of(own));
  NinjaRecord record{salt, commands_of(*this, hidden)};
  for (const auto& [path, checksum] : files) record.files[hidden.hide(path)] = checksum;
  write_record(record_path(*this), record);
}

bool NinjaBuild::check() const {
  const NinjaRoots hidden(*this);
  const auto record = read_record<NinjaRecord>(record_path(*this));
  std::set<std::string> same;
  if (record && record->salt == salt) {
    std::set<std::string> paths;
    for (const auto& [path, checksum] : record->files) paths.insert(hidden.show(path));
    for (const auto& [path, checksum] : checksums_of(paths)) {
      const auto recorded = record->files.find(hidden.hide(path));
      if (recorded != record->files.end() && recorded->second == checksum) same.insert(path);
    }
    if (same.size() == paths.size() && record->commands == commands_of(*this, hidden)) return true;
  }

  // Ninja builds again whatever its log does not name. With the log, it sees to changed commands.
  remove_file(record_path(*this));
  const NinjaInputsByOutput dependencies = read_dependencies(folder);
  const auto is_same = [&](const std::string& path) { return same.contains(path); };
  bool is_explained = false;
  for (const auto& [output, inputs] : dependencies) {
    if (is_same(output) && std::ranges::all_of(inputs, is_same)) continue;
    if (output.starts_with(absolute_in(folder, ""))) is_explained |= remove_file(output);
  }
  if (!is_explained || same.empty()) remove_file(join_path(folder, ".ninja_log"));
  return false;
}

}  // namespace preheat::detail
