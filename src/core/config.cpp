#include <unistd.h>

#include <cctype>
#include <cstdlib>

#include <preheat/core/config.hpp>

namespace preheat {

std::optional<std::string> detail::environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::map<std::string, std::string> detail::whole_environment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

namespace {

/// Sets `setting` from the config, else from the variable through `parse(name, text)`.
template <class T, class Parse>
void decide(T& setting, const std::optional<T>& configured, const char* name, Parse parse) {
  if (configured) {
    setting = *configured;
  } else if (const auto text = detail::environment(name)) {
    setting = parse(name, *text);
  }
}

std::string parse_text(std::string_view /*name*/, const std::string& text) { return text; }

std::vector<std::string> parse_names(std::string_view /*name*/, std::string_view text) {
  return detail::split_list(text, ',');
}

std::vector<std::filesystem::path> parse_paths(std::string_view /*name*/, std::string_view text) {
  const auto paths = detail::split_list(text, ':');
  return {paths.begin(), paths.end()};
}

Mode parse_mode(std::string_view name, std::string_view text) {
  text = detail::trim(text);
  if (text == "on") return Mode::on;
  if (text == "off") return Mode::off;
  if (text == "read-only") return Mode::read_only;
  if (text == "refresh") return Mode::refresh;
  throw Error(ErrorCode::invalid_argument, "{}={} is not a mode; use on, off, read-only or refresh",
              name, detail::quote(text));
}

std::filesystem::path default_dir() {
  // The XDG specification says to ignore a relative path.
  const std::filesystem::path cache = detail::environment("XDG_CACHE_HOME").value_or("");
  if (cache.is_absolute()) return cache / "preheat";
  const std::filesystem::path home = detail::environment("HOME").value_or("");
  return home.is_absolute() ? home / ".cache" / "preheat" : "";
}

SizeLimits limits_from_environment() {
  constexpr std::string_view prefix = "PREHEAT_MAX_SIZE_";
  SizeLimits limits;
  if (const auto text = detail::environment("PREHEAT_MAX_SIZE")) {
    limits.others = parse_size("PREHEAT_MAX_SIZE", *text);
  } else {
    limits.by_type[ArtifactType::engine] = std::uint64_t{20} << 30;
    limits.by_type[ArtifactType("workspace")] = std::uint64_t{20} << 30;
  }
  for (const auto& [name, text] : detail::whole_environment()) {
    if (!name.starts_with(prefix) || text.empty()) continue;
    std::string type = name.substr(prefix.size());
    for (char& c : type) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (!ArtifactType::is_valid(type)) {
      throw Error(ErrorCode::invalid_argument, "{} names no artifact type", detail::quote(name));
    }
    limits.by_type[ArtifactType(type)] = parse_size(name, text);
  }
  return limits;
}

}  // namespace

Settings Settings::from(const Config& config) {
  Settings settings;
  decide(settings.dir, config.dir, "PREHEAT_DIR", parse_text);
  settings.dir_is_default = settings.dir.empty();
  // Absolute, so that the cache stays put when the program changes its folder.
  std::error_code no_current_folder;
  settings.dir = settings.dir_is_default
                     ? default_dir()
                     : std::filesystem::absolute(settings.dir, no_current_folder);

  settings.max_size = config.max_size ? SizeLimits{*config.max_size} : limits_from_environment();
  for (const auto& [type, size] : config.max_size_of) settings.max_size.by_type[type] = size;

  decide(settings.mode, config.mode, "PREHEAT_MODE", parse_mode);
  decide(settings.compile_wait, config.compile_wait, "PREHEAT_COMPILE_WAIT", parse_duration);
  decide(settings.bundles, config.bundles, "PREHEAT_BUNDLES", parse_paths);
  decide(settings.trust, config.trust, "PREHEAT_TRUST", parse_paths);
  decide(settings.remote, config.remote, "PREHEAT_REMOTE", parse_text);
  decide(settings.remote_mode, config.remote_mode, "PREHEAT_REMOTE_MODE", parse_mode);
  decide(settings.upload_wait, config.upload_wait, "PREHEAT_UPLOAD_WAIT", parse_duration);
  decide(settings.heuristic_collect, config.heuristic_collect, "PREHEAT_HEURISTIC_COLLECT",
         parse_names);
  decide(settings.heuristic_use, config.heuristic_use, "PREHEAT_HEURISTIC_USE", parse_names);
  return settings;
}

}  // namespace preheat
