#include "remote/aws_credentials.hpp"

#include <gmock/gmock.h>

#include "support/matchers.hpp"

namespace preheat::testing {
namespace {

using namespace std::chrono_literals;
using detail::AwsKeys;

constexpr std::chrono::sys_seconds new_year =
    std::chrono::sys_days(std::chrono::year(2027) / 1 / 1);

AwsKeys keys_with(std::string_view more) {
  return detail::keys_in_json(
      fmt::format(R"({{"AccessKeyId": "id", "SecretAccessKey": "hunter2", {}}})", more), "it");
}

TEST(AwsKeys, AnExpiryIsReadInEachOfItsForms) {
  for (const char* time :
       {"2027-01-01T00:00:00Z", "2027-01-01T00:00:00.123Z", "2027-01-01T00:00:00",
        "2027-01-01T01:30:00+01:30", "2026-12-31T23:00:00-0100"}) {
    EXPECT_EQ(keys_with(fmt::format(R"("Expiration": "{}")", time)).expiry, new_year) << time;
  }
  EXPECT_EQ(keys_with(R"("Version": 1)").expiry, std::nullopt);
}

TEST(AwsKeys, AFaultIsNamedAndNoSecretIsRepeated) {
  const std::pair<const char*, const char*> faults[] = {
      {R"("Version": 2)", "Version"},
      {R"("Expiration": "hunter2")", "Expiration"},
      {R"("Expiration": "9999-01-01T00:00:00 hunter2")", "Expiration"},
      {R"("Token": "hunter2\r\nHost: x")", "header"},
      {R"("hunter2)", "no JSON"}};
  for (const auto& fault : faults) {
    const auto read = [&] { keys_with(fault.first); };
    EXPECT_THAT(read, fails_with(ErrorCode::io, fault.second));
    EXPECT_THAT(read, Not(fails_with(ErrorCode::io, "hunter2")));
  }
}

TEST(AwsKeys, AProfilesCommandIsFound) {
  const char* config =
      "[default]\ncredential_process=a\n# note\n[profile  ci] ; note\r\n region = x\n"
      "credential_process = b --c=d\r\n[ci2]\ncredential_process = e\n";
  EXPECT_EQ(detail::command_in_config(config, "default"), "a");
  EXPECT_EQ(detail::command_in_config(config, "ci"), "b --c=d");
  EXPECT_EQ(detail::command_in_config(config, "ci2"), std::nullopt);
}

TEST(AwsCredentials, AreRenewedEarlyAndOutlastAFailedRenewal) {
  int calls = 0;
  bool is_down = false;
  detail::AwsCredentials credentials([&] {
    if (is_down) throw Error(ErrorCode::io, "the service is down");
    ++calls;
    return AwsKeys{.id = std::to_string(calls), .expiry = new_year + calls * 1h};
  });
  EXPECT_EQ(credentials.current(new_year).id, "1");
  EXPECT_EQ(credentials.current(new_year + 54min).id, "1");
  EXPECT_EQ(credentials.current(new_year + 56min).id, "2");
  is_down = true;
  EXPECT_EQ(credentials.current(new_year + 119min).id, "2");
  EXPECT_THAT([&] { credentials.current(new_year + 120min); }, fails_with(ErrorCode::io, "down"));
  is_down = false;
  EXPECT_EQ(credentials.current(new_year + 120min).id, "3");
}

}  // namespace
}  // namespace preheat::testing
