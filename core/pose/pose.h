#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/describe/skeleton.h"
#include "core/image/draw_list.h"
#include "core/image/geometry.h"

namespace sinew {

/// The height that is assumed where metres must be compared with sizes of a body.
inline constexpr float kBodyMetres = 1.7f;

using Time = std::chrono::nanoseconds;

inline float seconds(Time time) { return std::chrono::duration<float>(time).count(); }

struct Keypoint {
  float x = 0;
  float y = 0;
  /// Depth on the scale of x, for models that give it.
  float z = 0;
  float score = 0;
};

/// A hand or the face of one person.
struct Part {
  /// `left_hand`, `right_hand` or `face`. Sides are the person's own.
  std::string name;
  std::shared_ptr<const Skeleton> skeleton;
  float score = 0;
  std::vector<Keypoint> keypoints;
};

struct Angle {
  std::string name;
  float degrees = 0;
};

struct Pose {
  /// From 1, and the same from frame to frame.
  int id = 0;
  float score = 0;
  /// Round the whole person, and inside the picture.
  Rect box;
  std::vector<Keypoint> keypoints;
  /// Metres from the middle of the hips: right, down and away from the camera. Empty unless the model is 3D.
  std::vector<std::array<float, 3>> world;
  /// The model did not see the person in this frame, and the pose was made from other frames.
  bool filled = false;
  /// Those that were asked for and are seen.
  std::vector<Part> parts;
  /// Those whose joints are seen, in the picture and from `world`. Empty unless they were asked for.
  std::vector<Angle> angles;
  std::vector<Angle> world_angles;
};

struct Measurements;

/// The people in one frame, in its stored pixels. Every number in it is finite.
struct PoseSet {
  std::shared_ptr<const Skeleton> skeleton;
  std::vector<Pose> poses;
  /// One for each person or one for all, as the model has it. Empty unless masks were asked for.
  std::vector<Mask> masks;
  /// The timestamp of the frame that was inferred. Empty when there is no result, or that frame had none.
  std::optional<Time> source_pts;
  /// Null when there is no result.
  std::shared_ptr<const Measurements> measurements;
};

/// Moves the poses, masks and measurements to other coordinates.
void transform(PoseSet& set, const Affine& map);
void transform(Pose& pose, const Affine& map);

}  // namespace sinew
