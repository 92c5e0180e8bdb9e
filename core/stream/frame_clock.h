#pragma once

#include "core/stream/frame.h"

namespace sinew {

/// Turns a stream's timestamps, whatever they are like, into times that filters and ages can rely on.
class FrameClock {
 public:
  /// Call it once for each frame, in order. A missing, repeated or earlier timestamp counts as one frame
  /// after the last, and a leap as an hour at most.
  Time advance(std::optional<Time> timestamp, Time frame_duration);

  /// The time of a frame with this timestamp, if none were repeated until then.
  Time time_of(Time timestamp) const { return timestamp + offset_; }

  /// For live streams: the source is being waited for from now on. If it then stays silent for longer than
  /// its timestamps say, as when a camera comes back with its clock reset, that time counts too.
  void start_waiting(std::chrono::steady_clock::time_point now) { waiting_since_ = now; }

 private:
  std::optional<Time> now_;
  /// How far `now_` is ahead of the timestamps.
  Time offset_{0};
  std::optional<std::chrono::steady_clock::time_point> waiting_since_;
};

}  // namespace sinew
