#include <gtest/gtest.h>

#include <preheat/detail/store/breaker.hpp>

namespace preheat::testing {
namespace {

using namespace std::chrono_literals;
using detail::Breaker;

constexpr Breaker::Clock::time_point dawn(1h);

TEST(Breaker, RestsAfterThreeFailuresInARowAndThenLetsOneCallThrough) {
  Breaker breaker;
  for (int i = 0; i < 2; ++i) breaker.failed(dawn, dawn);
  breaker.succeeded();
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(breaker.admits(dawn));
    breaker.failed(dawn, dawn);
  }
  EXPECT_FALSE(breaker.admits(dawn + 999ms));
  EXPECT_TRUE(breaker.admits(dawn + 1s));
  EXPECT_FALSE(breaker.admits(dawn + 1s));
  breaker.succeeded();
  EXPECT_TRUE(breaker.admits(dawn + 1s));
}

TEST(Breaker, AnHourOfHangingCostsLittleAndIsStillProbed) {
  Breaker breaker;
  std::vector<Breaker::Clock::time_point> calls;
  for (auto now = dawn; now < dawn + 1h; now += 1s) {
    if (!breaker.admits(now)) continue;
    calls.push_back(now);
    breaker.failed(now, now + 1s);
  }
  EXPECT_EQ(calls.at(2), dawn + 12s);
  EXPECT_LT(calls.size(), 40);
  EXPECT_GE(calls.back(), dawn + 1h - Breaker::longest_rest - 1s);
}

}  // namespace
}  // namespace preheat::testing
