#include <algorithm>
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

/// The folder's prefixes as a compiler may print them: GCC shortens those of system headers.
std::set<std::string> spellings_of(const std::string& prefix) {
  std::error_code absent;
  const auto resolved = std::filesystem::canonical(prefix + '.', absent);
  return {prefix, absent ? prefix : as_prefix(resolved)};
}

/// Records the places in earlier folders where each file would be found first. Returns the names
/// by which the files can have been included.
std::set<std::string> add_shadows(detail::InputRecorder& recorder,
                                  const std::vector<std::string>& files,
                                  const std::vector<std::string>& prefixes) {
  std::set<std::string> names;
  for (std::size_t i = 0; i < prefixes.size(); ++i) {
    for (const std::string& spelling : spellings_of(prefixes[i])) {
      for (std::string_view file : files) {
        while (file.starts_with("./")) file.remove_prefix(2);
        if (!file.starts_with(spelling) || (spelling.empty() && file.starts_with('/'))) continue;
        const std::string& name = *names.emplace(file.substr(spelling.size())).first;
        for (std::size_t earlier = 0; earlier < i; ++earlier)
          recorder.add(prefixes[earlier] + name);
      }
    }
  }
  return names;
}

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
                         const std::vector<std::string>& folders,
                         const std::vector<std::string_view>& texts) try {
  std::vector<std::string> prefixes;
  std::ranges::transform(folders, std::back_inserter(prefixes), as_prefix);
  const std::set<std::string> found_by_search = add_shadows(recorder_, files, prefixes);
  const auto look_in = [&](const std::string& prefix, const std::set<std::string>& names) {
    for (const std::string& name : names) recorder_.add(name[0] == '/' ? name : prefix + name);
  };

  const auto look_for_includes = [&](std::string_view text, const std::string& beside) {
    const auto names = detail::IncludedNames::in(text);
    look_in(beside, names.quoted);
    if (names.has_computed) look_in(beside, found_by_search);
    look_in(beside, names.probed);
    for (const std::string& prefix : prefixes) look_in(prefix, names.probed);
  };

  for (const std::string_view text : texts) look_for_includes(text, "");
  for (const std::string& file : std::set(files.begin(), files.end())) {
    add_file(file);
    look_for_includes(text_of_input(file).view(), as_prefix(detail::parent_of(file)));
  }
} catch (const Error& error) {
  mark_incomplete(error.what());
}

void Inputs::add_depfile(const std::filesystem::path& path, const std::vector<std::string>& folders,
                         const std::vector<std::string_view>& texts) try {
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
