#pragma once

#include <optional>

#include "core/pose/pose.h"

namespace sinew::gst {

/// The time for which a live source was silent beyond what its timestamps say, as when a camera comes back
/// with its clock reset. One inference runs at a time.
class Stalls {
 public:
  void frame_came(Time time) {
    const Time hidden = frame_left_ ? Clock::now() - *frame_left_ - (time - frame_time_) : Time(0);
    frame_time_ = time;
    if (hidden < kJitter) return;
    since_launch_ += hidden;
    since_result_ += hidden;
  }
  /// Until then, any wait is downstream's doing.
  void frame_left() { frame_left_ = Clock::now(); }

  void launched() { since_launch_ = {}; }
  void landed() { since_result_ = since_launch_; }
  /// Since the frame of the newest result.
  Time since_result() const { return since_result_; }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr Time kJitter = std::chrono::milliseconds(500);

  std::optional<Clock::time_point> frame_left_;
  Time frame_time_{0};
  Time since_launch_{0};
  Time since_result_{0};
};

}  // namespace sinew::gst
