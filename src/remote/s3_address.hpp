#pragma once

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

/// The URL, ending in a slash, of the bucket that an `s3://` URL names. With no endpoint, it is at
/// AWS. Throws an `Error` if the settings do not tell where it is.
inline std::string bucket_address(const Url& url, const std::optional<std::string>& endpoint,
                                  const std::optional<std::string>& region) {
  if (!url.user.empty() || !url.password.empty() || url.port) {
    url.refuse("must be s3://BUCKET/PREFIX; the AWS_ variables give the endpoint and the keys");
  }
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-';
  };
  if (endpoint) {
    const Url server(*endpoint, "AWS_ENDPOINT_URL");
    if (server.scheme != "http" && server.scheme != "https") {
      server.refuse("must start with http:// or https://");
    }
    server.expect_no_more_options();
    return server.folder() + url.host + '/';
  }

  if (!region) url.refuse("needs AWS_REGION for AWS, or AWS_ENDPOINT_URL for another server");
  const auto domain = aws_domain_of(*region);
  if (!domain || !std::ranges::all_of(*region, is_plain)) {
    throw Error(ErrorCode::invalid_argument,
                "AWS_REGION={} is not one of AWS's public regions; set AWS_ENDPOINT_URL too",
                quote(*region));
  }
  // AWS prefers the bucket in the host's name, but its certificates cover only one label there.
  return std::ranges::all_of(url.host, is_plain)
             ? fmt::format("https://{}.s3.{}.{}/", url.host, *region, *domain)
             : fmt::format("https://s3.{}.{}/{}/", *region, *domain, url.host);
}

}  // namespace preheat::detail
