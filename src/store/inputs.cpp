#include <algorithm>
#include <map>
#include <set>

#include <preheat/detail/store/input_recorder.hpp>
#include <preheat/detail/store/source_text.hpp>
#include <preheat/store/inputs.hpp>

namespace preheat {
namespace {

/// The folder as the start of a path, with any last slash. Compilers leave out a leading `./`.
std::string as_prefix(std::string folder) {
  while (folder.ends_with('/')) folder.pop_back();
  folder += '/';
  while (folder.starts_with("./")) folder.erase(0, 2);
  return folder;
}

/// A preprocessor's search folders, as the starts of paths.
class SearchPath {
 public:
  explicit SearchPath(const std::vector<std::string>& folders) {
    for (const std::string& folder : folders) {
      std::error_code absent;
      const auto resolved = std::filesystem::canonical(folder, absent);
      prefixes_.push_back(as_prefix(folder));
      resolved_.push_back(absent ? prefixes_.back() : as_prefix(resolved));
    }
  }

  const std::vector<std::string>& prefixes() const { return prefixes_; }

  /// The names that lead to the file, each with the position of its folder. Where folders lie
  /// within each other there are several, and then only those count that some source `mentions`.
  std::map<std::string, std::size_t> names_of(std::string_view file,
                                              const std::set<std::string>& mentions) const {
    while (file.starts_with("./")) file.remove_prefix(2);
    std::map<std::string, std::size_t> names;
    for (std::size_t i = 0; i < prefixes_.size(); ++i) {
      // GCC prints the resolved path of a system header, if that is shorter.
      for (const std::string& prefix : {prefixes_[i], resolved_[i]}) {
        if (prefix.empty() ? file.starts_with('/') : !file.starts_with(prefix)) continue;
        names[std::string(file.substr(prefix.size()))] = i;
      }
    }
    auto mentioned = names;
    std::erase_if(mentioned, [&](const auto& name) { return !mentions.contains(name.first); });
    return mentioned.empty() ? names : mentioned;
  }

 private:
  std::vector<std::string> prefixes_;
  std::vector<std::string> resolved_;
};

Bytes text_of_input(const std::string& path) {
  // Not mapped, since an editor may cut the file short.
  return detail::File::open(path, detail::File::Access::read).read_to_end();
}

}  // namespace

void Inputs::add_file(const std::filesystem::path& path) {
  if (recorder_.add(path)) return;
  mark_incomplete(
      fmt::format("its input {} is not a file", detail::quote_if_needed(path.string())));
}

void Inputs::add_lookup(const std::filesystem::path& path) { recorder_.add(path); }

void Inputs::add_headers(const std::vector<std::string>& files,
                         const std::vector<std::string>& folders, const Texts& texts) try {
  const SearchPath search(folders);
  std::multimap<std::string, detail::IncludedNames> sources;
  for (const auto& [name, text] : texts) sources.emplace(name, detail::IncludedNames::in(text));
  for (const std::string& file : std::set(files.begin(), files.end())) {
    add_file(file);
    sources.emplace(file, detail::IncludedNames::in(text_of_input(file).view()));
  }
  std::set<std::string> mentions;
  bool has_computed_probe = false;
  for (const auto& [source, names] : sources) {
    mentions.insert(names.quoted.begin(), names.quoted.end());
    mentions.insert(names.angled.begin(), names.angled.end());
    has_computed_probe |= names.has_computed_probe;
    if (!names.untracked.empty()) {
      mark_incomplete(fmt::format("{} uses {}", detail::quote_if_needed(source), names.untracked));
    }
  }

  std::set<std::string> searched_for;
  for (const std::string& file : files) {
    for (const auto& [name, position] : search.names_of(file, mentions)) {
      searched_for.insert(name);
      for (std::size_t i = 0; i < position; ++i) recorder_.add(search.prefixes()[i] + name);
    }
  }
  const auto look_in = [&](const std::string& prefix, const std::set<std::string>& names) {
    for (const std::string& name : names) recorder_.add(name[0] == '/' ? name : prefix + name);
  };
  const auto look_everywhere = [&](const std::string& first, const std::set<std::string>& names) {
    look_in(first, names);
    for (const std::string& prefix : search.prefixes()) look_in(prefix, names);
  };
  for (const auto& [source, names] : sources) {
    const std::string beside = as_prefix(detail::parent_of(source));
    look_in(beside, names.quoted);
    if (names.has_computed_include) look_in(beside, searched_for);
    look_everywhere(beside, names.probed);
    if (has_computed_probe) look_everywhere(beside, names.literals);
    look_everywhere("", names.embedded);
  }
} catch (const Error& error) {
  mark_incomplete(error.what());
}

void Inputs::add_depfile(const std::filesystem::path& path, const std::vector<std::string>& folders,
                         const Texts& texts) try {
  const Bytes rules = text_of_input(path);
  if (rules.view().find(':') == std::string_view::npos) {
    throw Error(ErrorCode::wrong_format, "{} holds no Makefile rule", path.string());
  }
  add_headers(detail::prerequisites_in(rules.view()), folders, texts);
} catch (const Error& error) {
  mark_incomplete(error.what());
}

void Inputs::mark_incomplete(std::string reason) { recorder_.mark_incomplete(std::move(reason)); }

std::vector<std::string> search_folders_in(std::string_view report) {
  constexpr std::string_view absent = "ignoring nonexistent directory \"";
  std::vector<std::string> folders;
  bool is_in_list = false;
  for (const std::string& line : detail::split_list(report, '\n')) {
    std::string folder;
    if (line.ends_with("search starts here:") || line == "End of search list.") {
      is_in_list = line.starts_with('#');
    } else if (line.starts_with(absent)) {
      // Its place is not told, so it counts as one of the first.
      folder = line.substr(absent.size(), line.size() - absent.size() - 1);
    } else if (is_in_list) {
      folder = line;
    }
    if (!folder.empty() && std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  }
  return folders;
}

}  // namespace preheat
