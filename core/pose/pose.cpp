#include "core/pose/pose.h"

#include <cmath>

#include "core/pose/measurements.h"

namespace sinew {

void transform(Pose& pose, const Affine& map) {
  const float depth_scale = std::sqrt(std::abs(map.xx * map.yy - map.xy * map.yx));
  const auto move = [&](std::vector<Keypoint>& joints) {
    for (Keypoint& joint : joints) {
      const Point moved = map(Point{joint.x, joint.y});
      joint = {moved.x, moved.y, joint.z * depth_scale, joint.score};
    }
  };
  move(pose.keypoints);
  for (Part& part : pose.parts) move(part.keypoints);
  pose.box = map(pose.box);
}

void transform(PoseSet& set, const Affine& map) {
  for (Pose& pose : set.poses) transform(pose, map);
  for (Mask& mask : set.masks) mask.to_frame = map * mask.to_frame;
  if (!set.measurements) return;
  auto moved = std::make_shared<Measurements>(*set.measurements);
  moved->picture = map(moved->picture);
  if (!(map.xx > 0 && map.yy > 0)) moved->orientation.reset();
  for (Pose& pose : moved->poses) transform(pose, map);
  set.measurements = std::move(moved);
}

}  // namespace sinew
