#include <preheat/core/file.hpp>
#include <preheat/detail/core/environment.hpp>

#include "aws_credentials.hpp"
#include "http_client.hpp"
#include "s3_address.hpp"

namespace preheat::detail {
namespace {

/// An HTTP service that gives out keys.
class CredentialService {
 public:
  CredentialService(const std::string& name, std::chrono::milliseconds timeout, bool uses_proxy)
      // A longer timeout than a lookup's, since all lookups depend on this request.
      : server_{name, std::max<std::chrono::milliseconds>(timeout, std::chrono::seconds(5)), 0},
        client_(server_, {aws_setting({"AWS_CA_BUNDLE"}), uses_proxy}) {}

  const std::string& name() const { return server_.name; }

  Bytes ask(const HttpRequest& request) {
    const HttpResponse response = client_.send(request);
    if (response.is_success()) return response.body;
    const std::string_view code = aws_error_code(response);
    server_.fail(
        fmt::format("answered HTTP {}{}{}", response.status, code.empty() ? "" : " ", code));
  }

 private:
  Server server_;
  HttpClient client_;
};

/// Read at each renewal, since Kubernetes replaces the file.
std::string token_in_file(const std::string& path, std::string_view variable) try {
  return std::string(trim(read_file(path).view()));
} catch (const Error&) {
  // The variable may hold the token itself by mistake.
  throw Error(ErrorCode::io, "{} names no file that can be read", variable);
}

std::optional<CredentialSource> keys_in_variables() {
  const auto id = aws_setting({"AWS_ACCESS_KEY_ID"});
  const auto secret = aws_setting({"AWS_SECRET_ACCESS_KEY"});
  const auto token = aws_setting({"AWS_SESSION_TOKEN"});
  if (!id && !secret) return std::nullopt;
  if (!id || !secret) {
    throw Error(ErrorCode::invalid_argument,
                "S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and only one is set");
  }
  http_header("Authorization", *id, "AWS_ACCESS_KEY_ID");
  if (token) http_header("x-amz-security-token", *token, "AWS_SESSION_TOKEN");
  return [keys = AwsKeys{*id, *secret, token.value_or("")}] { return keys; };
}

std::optional<CredentialSource> keys_from_command(const std::optional<std::string>& command) {
  if (!command) return std::nullopt;
  return [command] {
    return keys_in_json(output_of_credential_command(*command), "the credential command");
  };
}

/// AWS's config file is read only where a variable points to it.
std::optional<std::string> command_of_profile() {
  const auto profile = aws_setting({"AWS_PROFILE"});
  const auto named_file = aws_setting({"AWS_CONFIG_FILE"});
  if (!profile && !named_file) return std::nullopt;
  try {
    const Bytes config =
        read_file(named_file.value_or(setting("HOME").value_or("") + "/.aws/config"));
    return command_in_config(config.view(), profile.value_or("default"));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    return std::nullopt;
  }
}

std::optional<CredentialSource> keys_for_web_identity(std::chrono::milliseconds timeout) {
  const auto token_file = aws_setting({"AWS_WEB_IDENTITY_TOKEN_FILE"});
  if (!token_file) return std::nullopt;
  const auto role = aws_setting({"AWS_ROLE_ARN"});
  if (!role) {
    throw Error(ErrorCode::invalid_argument, "AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN too");
  }
  const std::string address =
      sts_address(aws_setting({"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"}), aws_region(),
                  aws_setting({"AWS_ENDPOINT_URL_S3"}).has_value());
  const std::string form = fmt::format(
      "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn={}&RoleSessionName={}",
      percent_encode(*role),
      percent_encode(aws_setting({"AWS_ROLE_SESSION_NAME"}).value_or("preheat")));
  const auto service = std::make_shared<CredentialService>("STS at " + address, timeout, true);
  return [=] {
    const std::string token = token_in_file(*token_file, "AWS_WEB_IDENTITY_TOKEN_FILE");
    // In the body, the token stays out of the logs of proxies.
    const Bytes answer =
        service->ask({.method = HttpRequest::Method::post,
                      .url = address,
                      .body = Body(form + "&WebIdentityToken=" + percent_encode(token))});
    return keys_in_xml(answer.view(), service->name());
  };
}

std::optional<CredentialSource> keys_for_container(std::chrono::milliseconds timeout) {
  const auto address = container_address(aws_setting({"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"}),
                                         aws_setting({"AWS_CONTAINER_CREDENTIALS_FULL_URI"}));
  if (!address) return std::nullopt;
  const auto token_file = aws_setting({"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"});
  const auto fixed_token = aws_setting({"AWS_CONTAINER_AUTHORIZATION_TOKEN"});
  // The endpoint is on this host, where no proxy could reach it, and a proxy would see the token.
  const auto service =
      std::make_shared<CredentialService>("the container's credential endpoint", timeout, false);
  return [=] {
    HttpRequest request{.url = *address};
    const auto token = token_file
                           ? token_in_file(*token_file, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
                           : fixed_token;
    if (token) request.headers = {http_header("Authorization", *token, "the container's token")};
    return keys_in_json(service->ask(request).view(), service->name());
  };
}

}  // namespace

std::optional<std::string> aws_setting(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    std::string value(trim(environment(name).value_or("")));
    if (!value.empty()) return value;
  }
  return std::nullopt;
}

CredentialSource credential_source(const Url& url, std::chrono::milliseconds timeout) {
  auto source = keys_from_command(aws_setting({"PREHEAT_CREDENTIAL_COMMAND"}));
  if (!source) source = keys_in_variables();
  if (!source) source = keys_for_web_identity(timeout);
  if (!source) source = keys_from_command(command_of_profile());
  if (!source) source = keys_for_container(timeout);
  if (source) return *source;
  url.refuse(
      "needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_WEB_IDENTITY_TOKEN_FILE, "
      "AWS_CONTAINER_CREDENTIALS_FULL_URI or PREHEAT_CREDENTIAL_COMMAND");
}

}  // namespace preheat::detail
