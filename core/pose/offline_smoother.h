#pragma once

#include <deque>
#include <map>

#include "core/pose/limb_lengths.h"
#include "core/pose/track_joiner.h"
#include "core/pose/trajectory.h"

namespace sinew {

/// Makes a recording's poses better than a camera's can be, by waiting for a second of later frames. It
/// smooths without lag, fills short gaps and joins broken tracks. It holds two seconds of poses, however long
/// the recording is.
class OfflineSmoother {
 public:
  /// The most frames that wait, which is less than a second's only in slow-motion footage.
  static constexpr size_t kMostWaiting = 120;

  /// No gap is filled in a frame that has `max_poses` people already.
  explicit OfflineSmoother(int max_poses) : max_poses_(max_poses) {}

  /// The next frame's poses, as PoseParser gives them.
  void push(Time time, PoseSet set);
  size_t waiting() const { return frames_.size() - next_; }
  /// Whether the oldest frame that waits has nothing more to gain.
  bool is_ready() const;
  /// That frame's poses. Before it is ready, they are made from as much as is known.
  PoseSet pop();

 private:
  struct Frame {
    Time time;
    PoseSet set;
    /// Counts cuts, changes of size and steps back in time, across which nothing is carried.
    uint64_t shot = 0;
    Rect picture;
  };
  struct Limbs {
    LimbLengths lengths;
    Time learnt_until;
  };

  /// Everyone who was seen within a second of this frame, by the id that is reported.
  std::map<int, std::vector<TimedPose>> tracks_round(const Frame& frame) const;
  void fill(PoseSet& set, Pose pose) const;
  void steady_limbs(Pose& pose, std::span<const TimedPose> track, const Frame& frame);

  int max_poses_;
  /// Those that wait, from `next_` on, after a second of those that have gone.
  std::deque<Frame> frames_;
  size_t next_ = 0;
  int scene_ = 0;
  TrackJoiner joiner_;
  std::map<int, Limbs> limbs_;
};

}  // namespace sinew
