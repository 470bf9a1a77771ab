#pragma once

#include <arpa/inet.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "url.hpp"

namespace preheat::detail {

/// The domain of a region that is named like `eu-west-1`, `us-gov-west-1` or `cn-north-1`.
inline std::optional<std::string_view> aws_domain_of(std::string_view region) {
  std::vector<std::string> parts = split_list(region, '-');
  if (parts.size() == 4 && region.starts_with("us-gov-")) parts.erase(parts.begin() + 1);
  if (parts.size() != 3 || parts[0].size() != 2 || !whole_number<unsigned>(parts[2])) {
    return std::nullopt;
  }
  return parts[0] == "cn" ? "amazonaws.com.cn" : "amazonaws.com";
}

inline bool is_plain_in_host(char c) {
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-';
}

/// The end of the names of AWS's hosts in a region. Throws an `Error` if it is not a public one.
inline std::string regional_domain(const std::string& region) {
  const auto domain = aws_domain_of(region);
  if (domain && std::ranges::all_of(region, is_plain_in_host)) {
    return fmt::format("{}.{}", region, *domain);
  }
  throw Error(ErrorCode::invalid_argument,
              "AWS_REGION={} is not one of AWS's public regions; set AWS_ENDPOINT_URL too",
              quote(region));
}

/// An endpoint as a URL that ends in a slash.
inline std::string endpoint_folder(const std::string& endpoint) {
  const Url server(endpoint, "AWS_ENDPOINT_URL");
  if (server.scheme != "http" && server.scheme != "https") {
    server.refuse("must start with http:// or https://");
  }
  server.expect_no_more_options();
  return server.folder();
}

/// The URL, ending in a slash, of the bucket that an `s3://` URL names. With no endpoint, it is at
/// AWS. Throws an `Error` if the settings do not tell where it is.
inline std::string bucket_address(const Url& url, const std::optional<std::string>& endpoint,
                                  const std::optional<std::string>& region) {
  if (!url.user.empty() || !url.password.empty() || url.port) {
    url.refuse("must be s3://BUCKET/PREFIX; the AWS_ variables give the endpoint and the keys");
  }
  if (endpoint) return endpoint_folder(*endpoint) + url.host + '/';
  if (!region) url.refuse("needs AWS_REGION for AWS, or AWS_ENDPOINT_URL for another server");
  // AWS prefers the bucket in the host's name, but its certificates cover only one label there.
  return std::ranges::all_of(url.host, is_plain_in_host)
             ? fmt::format("https://{}.s3.{}/", url.host, regional_domain(*region))
             : fmt::format("https://s3.{}/{}/", regional_domain(*region), url.host);
}

/// Where a web identity token goes. It goes to AWS only if the bucket is there too.
inline std::string sts_address(const std::optional<std::string>& endpoint,
                               const std::optional<std::string>& region, bool is_s3_elsewhere) {
  if (endpoint) return endpoint_folder(*endpoint);
  if (region && !is_s3_elsewhere) return fmt::format("https://sts.{}/", regional_domain(*region));
  throw Error(
      ErrorCode::invalid_argument,
      "AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ENDPOINT_URL_STS, to say where the token goes");
}

/// The container's credential endpoint, from the values of its two variables. Without TLS, AWS's
/// documents allow only loopback and the agents of ECS and EKS.
inline std::optional<std::string> container_address(const std::optional<std::string>& relative,
                                                    const std::optional<std::string>& full) {
  constexpr std::string_view ecs_agent = "169.254.170.2";
  if (relative && !relative->starts_with('/')) {
    throw Error(ErrorCode::invalid_argument,
                "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI must start with a slash");
  }
  if (relative) return fmt::format("http://{}{}", ecs_agent, *relative);
  if (!full) return std::nullopt;
  const Url url(*full, "AWS_CONTAINER_CREDENTIALS_FULL_URI");
  const std::string& host = url.host;
  in_addr number{};
  const bool is_loopback =
      host == "localhost" || host == "::1" ||
      (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &number) == 1);
  const bool is_agent = host == ecs_agent || host == "169.254.170.23" || host == "fd00:ec2::23";
  if (url.scheme == "https" || (url.scheme == "http" && (is_loopback || is_agent))) return full;
  url.refuse("must start with https://, or name loopback or the agent of ECS or EKS");
}

}  // namespace preheat::detail
