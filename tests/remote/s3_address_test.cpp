#include "remote/s3_address.hpp"

#include <gmock/gmock.h>

#include "support/matchers.hpp"

// These only compute text. No test opens a store without an endpoint on loopback.

namespace preheat::testing {
namespace {

std::string address_of(const char* url, const std::optional<std::string>& region,
                       const std::optional<std::string>& endpoint = {}) {
  return detail::bucket_address(detail::Url(url, "the URL"), endpoint, region);
}

TEST(S3Address, ComesFromTheRegion) {
  EXPECT_EQ(address_of("s3://a-1/b", "eu-north-1"), "https://a-1.s3.eu-north-1.amazonaws.com/");
  EXPECT_EQ(address_of("s3://abc", "us-gov-west-1"), "https://abc.s3.us-gov-west-1.amazonaws.com/");
  EXPECT_EQ(address_of("s3://abc", "cn-north-1"), "https://abc.s3.cn-north-1.amazonaws.com.cn/");
}

TEST(S3Address, HasTheBucketInItsPathIfNoCertificateWouldCoverIt) {
  EXPECT_EQ(address_of("s3://a.b", "us-east-1"), "https://s3.us-east-1.amazonaws.com/a.b/");
  EXPECT_EQ(address_of("s3://A_b", "us-east-1"), "https://s3.us-east-1.amazonaws.com/A_b/");
}

TEST(S3Address, IsAtTheEndpointIfThereIsOne) {
  EXPECT_EQ(address_of("s3://abc", "us-east-1", "http://127.0.0.1:9"), "http://127.0.0.1:9/abc/");
}

TEST(S3Address, IsNeverGuessed) {
  EXPECT_THAT([] { address_of("s3://abc", std::nullopt); },
              fails_with(ErrorCode::invalid_argument, "needs AWS_REGION"));
  for (const char* region : {"auto", "us-iso-east-1", "eu-a.test/-1", "EU-WEST-1"}) {
    EXPECT_THAT([&] { address_of("s3://abc", region); },
                fails_with(ErrorCode::invalid_argument, "set AWS_ENDPOINT_URL"))
        << region;
  }
}

TEST(StsAddress, IsAtAwsOnlyIfTheBucketIs) {
  EXPECT_EQ(detail::sts_address({}, "eu-west-1", false), "https://sts.eu-west-1.amazonaws.com/");
  EXPECT_EQ(detail::sts_address("http://127.0.0.1:9", {}, true), "http://127.0.0.1:9/");
  EXPECT_THAT([] { detail::sts_address({}, "eu-west-1", true); },
              fails_with(ErrorCode::invalid_argument, "AWS_ENDPOINT_URL_STS"));
}

TEST(ContainerAddress, NeedsTlsUnlessItIsOnThisHost) {
  using detail::container_address;
  EXPECT_EQ(container_address({}, {}), std::nullopt);
  EXPECT_THAT(container_address("/v2/a", {}), ::testing::Optional(::testing::EndsWith(".2/v2/a")));
  for (const char* url : {"http://127.0.0.9/a", "http://[::1]:80/a", "https://host.invalid/a"}) {
    EXPECT_EQ(container_address({}, url), url);
  }
  for (const char* url : {"http://host.invalid/a", "http://127.0.0.1.invalid/a"}) {
    EXPECT_THAT([&] { container_address({}, url); },
                fails_with(ErrorCode::invalid_argument, "https://"));
  }
  EXPECT_THAT([] { container_address("@host.invalid/a", {}); },
              fails_with(ErrorCode::invalid_argument, "slash"));
}

}  // namespace
}  // namespace preheat::testing
