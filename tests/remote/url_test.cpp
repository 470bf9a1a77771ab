#include "remote/url.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <preheat/detail/core/url_text.hpp>
#include <preheat/remote/remote.hpp>

#include "support/matchers.hpp"
#include "support/scratch.hpp"

namespace preheat::testing {
namespace {

using detail::percent_encode;
using detail::Url;

TEST(Url, ReadsEveryPart) {
  Url url(" HTTPS://me:p@ss:%2F@[::1]:8443//a%20b/c/?token=x+y=&&timeout=2s\r\n", "URL");
  EXPECT_EQ(url.user, "me");
  EXPECT_EQ(url.password, "p@ss:/");
  EXPECT_EQ(url.host, "::1");
  EXPECT_EQ(url.folder(), "https://[::1]:8443/a%20b/c/");
  EXPECT_EQ(url.take("token"), "x+y=");
  EXPECT_EQ(url.take_duration("timeout"), std::chrono::seconds(2));
  EXPECT_NO_THROW(url.expect_no_more_options());
}

TEST(Url, AnySecretComesThroughItsEscapes) {
  EXPECT_TRUE(rc::check([](const std::string& secret) {
    Url url(fmt::format("http://{0}:{0}@127.0.0.1?token={0}", percent_encode(secret)), "URL");
    RC_ASSERT(url.user == secret && url.password == secret && url.take("token") == secret);
    RC_ASSERT(url.origin() == "http://127.0.0.1");
  }));
}

TEST(Url, ABundlesNameShowsNoSecret) {
  EXPECT_EQ(detail::shown_name("https://me:pw@host:8/a/b?token=x"), "https://host:8/a/b");
  EXPECT_EQ(detail::shown_name("a?b@c"), "a?b@c");
  EXPECT_TRUE(rc::check([] {
    const auto part = rc::gen::container<std::string>(rc::gen::elementOf(std::string("X@/?#&:")));
    const std::string secret = *part;
    for (const char* form : {"http://me:{}@host/b", "http://host/b?token={}"}) {
      RC_ASSERT(detail::shown_name(fmt::format(fmt::runtime(form), secret)).find('X') ==
                std::string::npos);
    }
  }));
}

TEST(Url, AListOfBundlesKeepsEachUrlWhole) {
  const ScopedVariable list("PREHEAT_BUNDLES", "a:http://me:pw@[::1]:80/b?x=1: s3://c/d::/e");
  EXPECT_THAT(Settings::from({}).bundles,
              ::testing::ElementsAre("a", "http://me:pw@[::1]:80/b?x=1", "s3://c/d", "/e"));
}

TEST(Url, AFaultIsNamedAndNoSecretIsRepeated) {
  const std::pair<const char*, const char*> faults[] = {
      {":hunter2@127.0.0.1", "does not start with a scheme"},
      {"gs://:hunter2@127.0.0.1", "unknown scheme"},
      {"rediss://127.0.0.1?ca_file=hunter2", "ca_file"},
      {"rediss://127.0.0.1?key_file=hunter2", "no cert_file"},
      {"http://127.0.0.1?layout=hunter2", "flat or bazel"},
      {"redis://:hunter2@", "no valid host"},
      {"redis://hunter2@127.0.0.1", "no password"},
      {"redis://me:12/hunter2@127.0.0.1", "stray @"},
      {"redis://:hunter2#@127.0.0.1", "stray @"},
      {"redis://:hunter2%2@127.0.0.1", "starts no escape"},
      {"redis://127.0.0.1:hunter2", "port"},
      {"redis://127.0.0.1:65536", "port"},
      {"redis://127.0.0.1/hunter2", "database number"},
      {"redis://127.0.0.1?hunter2", "it takes timeout, max_size, prefix, expiry, lease"},
      {"redis://127.0.0.1?lease=0s", "lease that is not a time"},
      {"redis://127.0.0.1?max_size=2GiB", "1GiB"},
      {"http://127.0.0.1?timeout=1s;token=hunter2", "timeout that is not a time"},
      {"http://127.0.0.1?token=hunter2&token=", "twice"},
      {"http://127.0.0.1?token=hunter2%0D%0AHost:x", "one line"},
      {"http://127.0.0.1/a/%2E%2E/hunter2", ".. in its path"},
      {"s3://me:hunter2@bucket", "AWS_ variables"},
  };
  for (const auto& fault : faults) {
    const auto open = [&] { remote::open(fault.first); };
    EXPECT_THAT(open, fails_with(ErrorCode::invalid_argument, fault.second)) << fault.first;
    EXPECT_THAT(open, Not(fails_with(ErrorCode::invalid_argument, "hunter2"))) << fault.first;
  }
}

}  // namespace
}  // namespace preheat::testing
