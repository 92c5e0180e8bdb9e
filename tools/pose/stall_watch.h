#pragma once

#include <chrono>
#include <utility>

#include "tools/pose/launch.h"

namespace sinew::tools {

/// Tells when a camera stops giving frames, and when it goes on.
class StallWatch {
 public:
  enum class News { None, Stalled, Resumed };

  /// `entrance` is the sink pad at which the frames arrive.
  StallWatch(GstPad* entrance, std::chrono::duration<double> patience)
      : entrance_(entrance), patience_(patience) {}

  /// Call it often, with the number of frames so far.
  News check(uint64_t frames) {
    const bool has_new_frame = std::exchange(frames_, frames) != frames;
    if (has_new_frame || is_holding_a_frame()) last_sign_ = Clock::now();
    if (has_new_frame && std::exchange(is_stalled_, false)) return News::Resumed;
    if (Clock::now() - last_sign_ < patience_ || std::exchange(is_stalled_, true)) return News::None;
    return News::Stalled;
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// A slow model, disk or reader is not the camera's fault.
  bool is_holding_a_frame() const {
    if (!GST_PAD_STREAM_TRYLOCK(entrance_)) return true;
    GST_PAD_STREAM_UNLOCK(entrance_);
    return false;
  }

  GstPad* entrance_;
  std::chrono::duration<double> patience_;
  Clock::time_point last_sign_ = Clock::now();
  uint64_t frames_ = 0;
  bool is_stalled_ = false;
};

}  // namespace sinew::tools
