#include "core/motion/formats/metric.h"

#include <algorithm>
#include <cmath>

#include "core/motion/angles.h"
#include "core/motion/formats/landmark.h"

namespace sinew {
namespace {

struct Segment {
  const char* from;
  const char* to;
  /// Of a standing adult's height, after Drillis and Contini.
  float share;
};

constexpr Segment kTrunkSegment{"mid_shoulder", "mid_hip", 0.288f};
constexpr Segment kOtherSegments[] = {
    {"mid_shoulder", "head_top", 0.182f}, {"mid_shoulder", "mid_ear", 0.118f},
    {"left_hip", "left_knee", 0.245f},    {"left_knee", "left_ankle", 0.246f},
    {"right_hip", "right_knee", 0.245f},  {"right_knee", "right_ankle", 0.246f}};

}  // namespace

std::vector<Vec3> joints_in_space(const Pose& pose) {
  std::vector<Vec3> joints;
  for (const auto& [right, down, away] : pose.world) joints.push_back({right, -down, -away});
  if (!joints.empty()) return joints;
  for (const Keypoint& joint : pose.keypoints) joints.push_back({joint.x, -joint.y, 0});
  return joints;
}

float metres_per_pixel(const Pose& pose) {
  // The two sets of joints are compared by their spread, over all pairs.
  double metres = 0, pixels = 0, agreement = 0;
  for (size_t a = 0; a < pose.world.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      const Keypoint &first = pose.keypoints[a], &second = pose.keypoints[b];
      const double weight = std::min(first.score, second.score);
      const double across = pose.world[a][0] - pose.world[b][0];
      metres += weight * std::hypot(across, pose.world[a][1] - pose.world[b][1]);
      pixels += weight * std::hypot(first.x - second.x, first.y - second.y);
      agreement += weight * across * (first.x - second.x);
    }
  }
  return pixels > 0 ? static_cast<float>(std::copysign(metres / pixels, agreement)) : 0;
}

std::optional<float> stature(const Pose& pose, const Skeleton& skeleton) {
  const std::vector<Vec3> joints = joints_in_space(pose);
  float lengths = 0, shares = 0;
  const auto add = [&](const Segment& segment) {
    const auto from = find_landmark(skeleton, segment.from), to = find_landmark(skeleton, segment.to);
    if (!from || !to) return;
    if (std::min(from->in(pose.keypoints).score, to->in(pose.keypoints).score) < kSeenScore) return;
    lengths += length(from->in(joints)-to->in(joints));
    shares += segment.share;
  };
  add(kTrunkSegment);
  if (lengths == 0) return std::nullopt;
  std::ranges::for_each(kOtherSegments, add);
  return lengths / shares;
}

float quantile(std::vector<float> values, float share) {
  const auto place = values.begin() + std::lround(share * static_cast<float>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

}  // namespace sinew
