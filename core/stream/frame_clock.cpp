#include "core/stream/frame_clock.h"

#include <utility>

namespace sinew {
namespace {

/// Without a limit, a clock that jumped to and fro would soon run out of range.
constexpr Time kLongestStep = std::chrono::hours(1);
/// Frames may be this late without the source having stalled.
constexpr Time kJitter = std::chrono::milliseconds(500);

}  // namespace

Time FrameClock::advance(std::optional<Time> timestamp, Time frame_duration) {
  if (!now_) return now_.emplace(timestamp.value_or(Time(0)));
  Time step = timestamp ? *timestamp - (*now_ - offset_) : Time(0);
  if (step <= Time(0)) step = frame_duration;
  if (const auto since = std::exchange(waiting_since_, std::nullopt)) {
    const Time silence = std::chrono::steady_clock::now() - *since;
    if (silence - step >= kJitter) step = silence;
  }
  *now_ += std::min(step, kLongestStep);
  if (timestamp) offset_ = *now_ - *timestamp;
  return *now_;
}

}  // namespace sinew
