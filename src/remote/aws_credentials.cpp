#include "aws_credentials.hpp"

#include <ctime>
#include <mutex>

#include <nlohmann/json.hpp>

#include <preheat/detail/core/log.hpp>

#include "http_message.hpp"

namespace preheat::detail {
namespace {

[[noreturn]] void refuse_keys(std::string_view source, std::string_view fault) {
  throw ServerFailure(Error(ErrorCode::io, "{} gave {}", source, fault));
}

/// Reads RFC 3339, as in `2027-01-04T10:00:00.5+01:00`. A time with no zone is in UTC.
std::optional<std::chrono::sys_seconds> parse_expiry(const std::string& text) {
  std::tm fields{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr || fields.tm_year > 2200 - 1900 || fields.tm_year < 70) return std::nullopt;
  if (*rest == '.') rest += std::strspn(rest, ".0123456789");
  std::tm zone{};
  if (*rest != '\0') rest = strptime(rest, "%z", &zone);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  return std::chrono::sys_seconds(std::chrono::seconds(timegm(&fields) - zone.tm_gmtoff));
}

/// `field(name)` gives the text of a field, or an empty one.
template <class Field>
AwsKeys keys_from(Field field, std::string_view source) {
  AwsKeys keys{field("AccessKeyId"), field("SecretAccessKey"), field("SessionToken")};
  if (keys.token.empty()) keys.token = field("Token");
  if (keys.id.empty() || keys.secret.empty()) {
    refuse_keys(source, "no AccessKeyId and SecretAccessKey");
  }
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
  if (!std::ranges::all_of(keys.id + keys.token, is_printable)) {
    refuse_keys(source, "keys that do not fit in a header");
  }
  if (const std::string expiry = field("Expiration"); !expiry.empty()) {
    keys.expiry = parse_expiry(expiry);
    if (!keys.expiry) refuse_keys(source, "an Expiration that is not like 2027-01-04T10:00:00Z");
  }
  return keys;
}

}  // namespace

AwsKeys keys_in_json(std::string_view json, std::string_view source) {
  const auto object = nlohmann::json::parse(json, nullptr, false);
  if (!object.is_object()) refuse_keys(source, "no JSON object");
  if (const auto version = object.find("Version"); version != object.end() && *version != 1) {
    refuse_keys(source, "a Version other than 1");
  }
  const auto field = [&](const char* name) {
    const auto found = object.find(name);
    return found != object.end() && found->is_string() ? found->get<std::string>() : "";
  };
  return keys_from(field, source);
}

AwsKeys keys_in_xml(std::string_view xml, std::string_view source) {
  return keys_from([&](const char* name) { return std::string(xml_element(xml, name)); }, source);
}

std::optional<std::string> command_in_config(std::string_view config, std::string_view profile) {
  bool is_in_profile = false;
  for (const std::string& line : split_list(config, '\n')) {
    if (line.starts_with('[')) {
      const auto words = split_list(line.substr(1, line.find(']') - 1), ' ');
      is_in_profile = words == std::vector<std::string>{"profile", std::string(profile)} ||
                      (profile == "default" && words == std::vector<std::string>{"default"});
    }
    const std::size_t equals = line.find('=');
    if (is_in_profile && equals != std::string::npos &&
        trim(std::string_view(line).substr(0, equals)) == "credential_process") {
      return std::string(trim(std::string_view(line).substr(equals + 1)));
    }
  }
  return std::nullopt;
}

AwsKeys AwsCredentials::current(Clock::time_point now) {
  using namespace std::chrono_literals;
  std::unique_lock lock(mutex_);
  const bool is_valid = keys_ && (!keys_->expiry || now < *keys_->expiry);
  if (is_valid && now < renewal_time_) return *keys_;
  const std::optional<AwsKeys> old = is_valid ? keys_ : std::nullopt;
  // Until then other threads use the old keys, so that one alone renews them.
  renewal_time_ = now + 10s;
  lock.unlock();

  AwsKeys fresh;
  try {
    fresh = source_();
  } catch (const Error& error) {
    if (!old) throw ServerFailure(Error(ErrorCode::io, "{}", error.what()));
    log(LogLevel::info, "{}; the keys at hand serve until they expire", error.what());
    return *old;
  }
  lock.lock();
  keys_ = fresh;
  renewal_time_ = fresh.expiry
                      ? *fresh.expiry - std::min<Clock::duration>(5min, (*fresh.expiry - now) / 2)
                      : Clock::time_point::max();
  return fresh;
}

bool AwsCredentials::discard() {
  const std::scoped_lock lock(mutex_);
  if (keys_ && !keys_->expiry) return false;
  keys_.reset();
  return true;
}

}  // namespace preheat::detail
