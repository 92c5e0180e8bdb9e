#include "core/stream/frame_clock.h"

#include <gtest/gtest.h>

namespace sinew::test {
namespace {

using namespace std::chrono_literals;

TEST(FrameClock, FollowsGoodTimestampsAndStepsOverBadOnes) {
  FrameClock clock;
  EXPECT_EQ(clock.advance(5s, 40ms), 5s);
  EXPECT_EQ(clock.advance(5100ms, 40ms), 5100ms);
  EXPECT_EQ(clock.advance(std::nullopt, 40ms), 5140ms);
  EXPECT_EQ(clock.advance(0s, 40ms), 5180ms);
  EXPECT_EQ(clock.advance(0s, 40ms), 5220ms);
  EXPECT_EQ(clock.advance(1s, 40ms), 6220ms) << "it follows the clock that has started again";
  EXPECT_EQ(clock.advance(100h, 40ms), 6220ms + 1h);
}

TEST(FrameClock, CountsASilenceThatTheTimestampsHide) {
  const auto now = std::chrono::steady_clock::now();
  FrameClock clock;
  clock.advance(0s, 40ms);
  clock.start_waiting(now - 10min);
  const Time after = clock.advance(40ms, 40ms);
  EXPECT_GE(after, 10min);

  clock.start_waiting(now - 10min);
  EXPECT_EQ(clock.advance(40ms + 30min, 40ms), after + 30min) << "this silence is in the timestamps already";
}

}  // namespace
}  // namespace sinew::test
