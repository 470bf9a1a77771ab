#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "transport.hpp"

namespace preheat::detail {

struct HttpRequest {
  enum class Method { get, head, put, post, remove };

  Method method = Method::get;
  std::string url{};
  std::vector<std::string> headers{};
  Body body{};
  /// The part of the resource that is wanted. If the server sends more, the rest is cut off.
  std::optional<ValueRange> range{};
  /// Takes the body of a successful response, in place of `HttpResponse::body`.
  ByteSink sink{};
  /// Told how much more of `body` has been sent.
  std::function<void(std::uint64_t)> on_sent{};
  /// Whether a broken connection gives a response with no status, and not an exception.
  bool survives_breaks = false;
  /// How much longer than the timeout the server may take.
  std::chrono::milliseconds extra_time{};

  std::string user{};
  std::string password{};
  /// If set, `user` and `password` sign the request, as in `aws:amz:REGION:s3`.
  std::string signature_scope{};
};

struct HttpResponse {
  long status = 0;
  /// By their names in lower case.
  std::map<std::string, std::string> headers{};
  Bytes body{};
  /// Why the connection broke, if there is no status.
  std::string failure{};

  bool is_success() const { return status / 100 == 2; }

  /// Empty if there is no such header.
  std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }

  /// The size of the whole resource, if the server tells it.
  std::optional<std::uint64_t> resource_size() const {
    if (status == 200) return whole_number<std::uint64_t>(header("content-length"));
    const std::string range = header("content-range");
    return whole_number<std::uint64_t>(range.substr(range.rfind('/') + 1));
  }
};

/// `name: value`. Throws an `Error` that names `source` if the value could break out of its line.
inline std::string http_header(std::string_view name, std::string_view value,
                               std::string_view source) {
  if (value.empty() || !std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; })) {
    throw Error(ErrorCode::invalid_argument, "{} must be one line of printable ASCII", source);
  }
  return fmt::format("{}: {}", name, value);
}

/// The text of the first element of this name in an answer of AWS's; empty if there is none.
inline std::string_view xml_element(std::string_view xml, std::string_view name) {
  const std::size_t start = xml.find(fmt::format("<{}>", name));
  if (start == std::string_view::npos) return {};
  xml.remove_prefix(start + name.size() + 2);
  return trim(xml.substr(0, xml.find('<')));
}

/// AWS's name for the error, as in `NoSuchKey`. The answer to a HEAD has none.
inline std::string_view aws_error_code(const HttpResponse& response) {
  const std::string_view code = xml_element(response.body.view(), "Code");
  return code.size() <= 64 && std::ranges::all_of(code, is_unreserved) ? code : "";
}

}  // namespace preheat::detail
