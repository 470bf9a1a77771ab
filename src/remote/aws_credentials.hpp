#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include <preheat/detail/core/mutex.hpp>

#include "url.hpp"

namespace preheat::detail {

/// The value of the first of these variables that is set.
std::optional<std::string> aws_setting(std::initializer_list<const char*> names);
inline std::optional<std::string> aws_region() {
  return aws_setting({"AWS_REGION", "AWS_DEFAULT_REGION"});
}

struct AwsKeys {
  std::string id{};
  std::string secret{};
  std::string token{};
  /// Nothing for keys that last.
  std::optional<std::chrono::sys_seconds> expiry{};
};

// Each reads one kind of answer, and throws an `Error` that repeats none of it. `source` names who
// gave the answer.

/// That of a credential command, or of the container endpoint.
AwsKeys keys_in_json(std::string_view json, std::string_view source);
/// That of STS.
AwsKeys keys_in_xml(std::string_view xml, std::string_view source);
/// The `credential_process` of a profile in the text of AWS's config file.
std::optional<std::string> command_in_config(std::string_view config, std::string_view profile);

/// Fetches keys, or throws an `Error`.
using CredentialSource = std::function<AwsKeys()>;

/// The first source that the variables name, as docs/deployment.md lists them. Contacts nobody.
/// Throws an `Error` if there is none, or if its settings are incomplete.
CredentialSource credential_source(const Url& url, std::chrono::milliseconds timeout);

/// What a shell command prints. Throws an `Error` if it fails or takes too long.
std::string output_of_credential_command(const std::string& command);

/// A source's keys, renewed before they expire. Safe from many threads.
class AwsCredentials {
 public:
  using Clock = std::chrono::system_clock;

  explicit AwsCredentials(CredentialSource source) : source_(std::move(source)) {}

  /// Keys that have not expired serve on while a renewal fails.
  AwsKeys current(Clock::time_point now = Clock::now());

  /// For when the server finds the keys expired. Returns whether the source may have others.
  bool discard();

 private:
  CredentialSource source_;
  Mutex mutex_;
  std::optional<AwsKeys> keys_;
  Clock::time_point renewal_time_{};
};

}  // namespace preheat::detail
