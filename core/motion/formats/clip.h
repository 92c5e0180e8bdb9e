#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/motion/formats/frame_record.h"
#include "core/motion/formats/space.h"

namespace sinew {

/// One person's motion in metres and at a constant rate, as motion capture has it. X is to the right of the
/// picture's middle, y up from the floor, and z towards the camera.
struct Clip {
  struct Frame {
    std::vector<Vec3> joints;
    /// As the pose's. While the person is out of sight all are 0, and the joints move from where they were
    /// last to where they are next.
    std::vector<float> scores;
    bool is_seen = true;
  };

  std::shared_ptr<const Skeleton> skeleton;
  /// The number and the time of the first frame.
  uint64_t first_frame = 0;
  double start = 0;
  /// Seconds from one frame to the next.
  double interval = 0;
  /// At least one.
  std::vector<Frame> frames;
};

/// The height in metres that a person is taken to have, if neither the model nor the user tells.
inline constexpr float kUsualHeight = 1.7f;
/// Of the poses that a ClipRecorder holds, and of a clip's frames. It is nine hours of one person at 30 fps.
inline constexpr size_t kMaxClipPoses = 1'000'000;

/// Collects the poses of one input, person by person.
class ClipRecorder {
 public:
  /// Throws if time runs backwards, or at the limit.
  void add(const FrameRecord& frame);

  /// The ids, from the person who is seen in most frames to the one who is seen in fewest.
  std::vector<int> people() const;
  /// `height` is the person's, in metres.
  Clip clip(int id, std::optional<float> height) const;

 private:
  struct Sample {
    uint64_t frame;
    double time;
    Pose pose;
  };

  double interval() const;
  std::vector<Clip::Frame> place(const std::vector<Sample>& samples, std::optional<float> height) const;

  std::shared_ptr<const Skeleton> skeleton_;
  std::map<int, std::vector<Sample>> people_;
  size_t poses_ = 0;
  std::optional<double> last_time_;
  /// The times between frames, where the later one has someone in it.
  std::vector<float> intervals_;
};

}  // namespace sinew
