#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <preheat/core/config.hpp>
#include <preheat/detail/core/environment.hpp>
#include <preheat/detail/core/url_text.hpp>

namespace preheat {

std::optional<std::string> detail::environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::string> detail::setting(const char* name) {
  const std::string typed = environment(name).value_or("");
  std::string_view value = trim(typed);
  const bool is_quoted = value.size() >= 2 && value.front() == value.back() &&
                         (value.front() == '"' || value.front() == '\'');
  if (is_quoted) value = trim(value.substr(1, value.size() - 2));
  return value.empty() ? std::nullopt : std::optional<std::string>(value);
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
  } else if (const auto text = detail::setting(name)) {
    setting = parse(name, *text);
  }
}

std::string parse_text(std::string_view /*name*/, const std::string& text) { return text; }

std::vector<std::string> parse_names(std::string_view /*name*/, std::string_view text) {
  return detail::split_list(text, ',');
}

std::filesystem::path home_folder() {
  const std::filesystem::path home = detail::setting("HOME").value_or("");
  return home.is_absolute() ? home : "";
}

/// Does what a shell would have done with `~`, or refuses: no folder is to be named `~` or `$HOME`.
std::filesystem::path parse_path(std::string_view name, std::string_view text) {
  if ((text == "~" || text.starts_with("~/")) && !home_folder().empty()) {
    return home_folder().concat(text.substr(1));
  }
  if (!text.starts_with('~') && !text.starts_with('$') && text != "-") return text;
  throw Error(ErrorCode::invalid_argument, "{}={} is not a path; write it in full", name,
              detail::quote(text));
}

std::vector<std::filesystem::path> parse_paths(std::string_view name, std::string_view text) {
  std::vector<std::filesystem::path> paths;
  for (const std::string& each : detail::split_list(text, ':')) {
    paths.push_back(parse_path(name, each));
  }
  return paths;
}

/// The colons of a URL's scheme, login and port separate nothing.
std::vector<std::filesystem::path> parse_bundles(std::string_view name, std::string_view text) {
  std::vector<std::filesystem::path> bundles;
  while (!(text = detail::trim(text)).empty()) {
    const std::size_t path = detail::is_url(text) ? text.find('/', text.find("://") + 3) : 0;
    const std::size_t end = std::min(text.find(':', path), text.size());
    // A colon in a query would make a path of the rest, which messages show though it may be
    // secret.
    const std::string_view rest = detail::trim(text.substr(std::min(end + 1, text.size())));
    if (path != 0 && text.find('?') < end && !rest.empty() && !rest.starts_with('/') &&
        !rest.starts_with("./") && !detail::is_url(rest)) {
      throw Error(
          ErrorCode::invalid_argument,
          "{} has a colon in a URL's query; write it as %3A, or start the next path with / or ./",
          name);
    }
    const std::string_view each = detail::trim(text.substr(0, end));
    if (!each.empty()) bundles.push_back(parse_path(name, each));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return bundles;
}

[[noreturn]] void refuse_key_files(std::string_view name, std::string_view text) {
  throw Error(ErrorCode::invalid_argument, "{}={} names no file of keys", name,
              detail::quote(text));
}

/// `$A:$B` with neither set must not come to mean that anybody is trusted.
std::vector<std::filesystem::path> parse_key_files(std::string_view name, std::string_view text) {
  auto paths = parse_paths(name, text);
  if (paths.empty()) refuse_key_files(name, text);
  return paths;
}

/// Blank quotes, which an unset `"$KEYS"` leaves in a file of variables, are malformed too.
void decide_trust(Settings& settings, const Config& config) {
  constexpr const char* name = "PREHEAT_TRUST";
  if (config.trust) {
    settings.trust = *config.trust;
  } else if (const auto typed = detail::environment(name)) {
    if (!detail::setting(name)) refuse_key_files(name, *typed);
    settings.trust = parse_key_files(name, *detail::setting(name));
  }
}

Mode parse_mode(std::string_view name, std::string_view text) {
  const auto is_one_of = [word = detail::lower_case(text)](std::vector<std::string_view> words) {
    return std::ranges::count(words, word) != 0;
  };
  if (is_one_of({"on", "1", "true", "yes"})) return Mode::on;
  if (is_one_of({"off", "0", "false", "no"})) return Mode::off;
  if (is_one_of({"read-only", "readonly", "read_only", "ro"})) return Mode::read_only;
  if (is_one_of({"refresh"})) return Mode::refresh;
  throw Error(ErrorCode::invalid_argument, "{}={} is not a mode; use on, off, read-only or refresh",
              name, detail::quote(text));
}

std::filesystem::path default_dir() {
  // The XDG specification says to ignore a relative path.
  const std::filesystem::path cache = detail::setting("XDG_CACHE_HOME").value_or("");
  if (cache.is_absolute()) return cache / "preheat";
  return home_folder().empty() ? "" : home_folder() / ".cache" / "preheat";
}

SizeLimits limits_from_environment() {
  constexpr std::string_view prefix = "PREHEAT_MAX_SIZE_";
  SizeLimits limits;
  if (const auto text = detail::setting("PREHEAT_MAX_SIZE")) {
    limits.others = parse_size("PREHEAT_MAX_SIZE", *text);
  } else {
    limits.by_type[ArtifactType::engine] = std::uint64_t{20} << 30;
    limits.by_type[ArtifactType("workspace")] = std::uint64_t{20} << 30;
  }
  for (const auto& [name, untrimmed] : detail::whole_environment()) {
    const auto text = name.starts_with(prefix) ? detail::setting(name.c_str()) : std::nullopt;
    if (!text) continue;
    const std::string type = detail::lower_case(name.substr(prefix.size()));
    if (!ArtifactType::is_valid(type)) {
      throw Error(ErrorCode::invalid_argument, "{} names no artifact type", detail::quote(name));
    }
    limits.by_type[ArtifactType(type)] = parse_size(name, *text);
  }
  return limits;
}

}  // namespace

Settings Settings::from(const Config& config) {
  Settings settings;
  decide(settings.dir, config.dir, "PREHEAT_DIR", parse_path);
  if (config.dir) settings.dir = parse_path("dir", config.dir->native());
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
  decide(settings.bundles, config.bundles, "PREHEAT_BUNDLES", parse_bundles);
  decide_trust(settings, config);
  decide(settings.signing_key, config.signing_key, "PREHEAT_SIGNING_KEY", parse_path);
  decide(settings.remote, config.remote, "PREHEAT_REMOTE", parse_text);
  decide(settings.remote_mode, config.remote_mode, "PREHEAT_REMOTE_MODE", parse_mode);
  decide(settings.upload_wait, config.upload_wait, "PREHEAT_UPLOAD_WAIT", parse_duration);
  decide(settings.heuristic_collect, config.heuristic_collect, "PREHEAT_HEURISTIC_COLLECT",
         parse_names);
  decide(settings.heuristic_use, config.heuristic_use, "PREHEAT_HEURISTIC_USE", parse_names);
  const std::string log = detail::lower_case(detail::setting("PREHEAT_LOG").value_or(""));
  settings.explain_misses =
      config.explain_misses.value_or(log == "info" || log == "debug" || log == "trace");
  settings.strict = config.strict;
  settings.download_progress = config.download_progress;
  return settings;
}

Settings Settings::without_cache(const Config& config) {
  Settings settings{.mode = Mode::off};
  try {
    decide_trust(settings, config);
  } catch (const Error&) {
    // A list that is not empty demands a signature, and this file has no key to check one with.
    settings.trust = {"/dev/null"};
  }
  return settings;
}

}  // namespace preheat
