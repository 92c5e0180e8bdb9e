// PoseNet and BodyPix. Each peak of a heatmap seeds a pose, which grows along the limbs' displacements.

#include <algorithm>
#include <bit>

#include "core/pose/decoder.h"

namespace sinew {
namespace {

constexpr int kJoints = 17;
constexpr int kLimbs = 16;
/// Parent to child, in the order of the displacements' channels.
constexpr Bone kTree[kLimbs] = {{0, 1},   {1, 3},   {0, 2}, {2, 4}, {0, 5},  {5, 7},  {7, 9},   {5, 11},
                                {11, 13}, {13, 15}, {0, 6}, {6, 8}, {8, 10}, {6, 12}, {12, 14}, {14, 16}};
/// Quantised offsets saturate, so one step may fall short.
constexpr int kRefinements = 5;
/// In input pixels. Like joints this close are the same joint.
constexpr float kSameJointRadius = 20;

struct Seed {
  Keypoint keypoint;
  int joint = 0;
};

class Maps {
 public:
  explicit Maps(const DecoderInput& input)
      : merged_(input.heads.size() == 3),
        heat_(input, input.heads[0], kJoints),
        offsets_(input, input.heads[1], 2 * kJoints),
        forward_(input, input.heads[2], (merged_ ? 4 : 2) * kLimbs),
        backward_(input, input.heads.back(), (merged_ ? 4 : 2) * kLimbs),
        stride_(stride_of(input.size, heat_)) {}

  float stride() const { return stride_; }

  /// Best first.
  std::vector<Seed> seeds(float min_score) const {
    const float min_logit = logit_of(min_score);
    std::vector<Seed> found;
    for (int y = 0; y < heat_.height(); ++y) {
      for (int x = 0; x < heat_.width(); ++x) {
        for (int joint = 0; joint < kJoints; ++joint) {
          const float logit = heat_.at(x, y, joint);
          if (!(logit >= min_logit) || !is_peak(x, y, joint)) continue;
          const Point at = moved({x * stride_, y * stride_}, offsets_, joint, kJoints);
          found.push_back({{at.x, at.y, 0, sigmoid(logit)}, joint});
        }
      }
    }
    std::stable_sort(found.begin(), found.end(),
                     [](const Seed& a, const Seed& b) { return a.keypoint.score > b.keypoint.score; });
    return found;
  }

  /// The limbs form a tree, so two sweeps reach every joint: towards the nose, then away from it.
  std::vector<Keypoint> grow(const Seed& seed) const {
    std::vector<Keypoint> joints(kJoints);
    std::array<bool, kJoints> placed{};
    joints[seed.joint] = scored(position(seed.keypoint), seed.joint);
    placed[seed.joint] = true;
    const auto step = [&](int from, int to, const Grid& displacements, int channel) {
      if (!placed[from] || placed[to]) return;
      Point at = moved(position(joints[from]), displacements, channel, kLimbs);
      for (int i = 0; i < kRefinements; ++i) at = moved(at, offsets_, to, kJoints);
      joints[to] = scored(at, to);
      placed[to] = true;
    };
    for (int limb = kLimbs - 1; limb >= 0; --limb) {
      step(kTree[limb].to, kTree[limb].from, backward_, limb + (merged_ ? 2 * kLimbs : 0));
    }
    for (int limb = 0; limb < kLimbs; ++limb) step(kTree[limb].from, kTree[limb].to, forward_, limb);
    return joints;
  }

 private:
  static float stride_of(Size input, const Grid& grid) {
    const int pixels = std::max(input.width, input.height) - 1;
    const int cells = std::max({grid.width(), grid.height(), 2}) - 1;
    return static_cast<float>(std::bit_floor(static_cast<unsigned>(std::max(pixels / cells, 1))));
  }

  bool is_peak(int x, int y, int joint) const {
    for (int row = std::max(y - 1, 0); row < std::min(y + 2, heat_.height()); ++row) {
      for (int column = std::max(x - 1, 0); column < std::min(x + 2, heat_.width()); ++column) {
        if (heat_.at(column, row, joint) > heat_.at(x, y, joint)) return false;
      }
    }
    return true;
  }

  Point cell_of(Point at) const { return {at.x / stride_, at.y / stride_}; }

  /// A field holds `count` y components, then as many x.
  Point moved(Point at, const Grid& field, int channel, int count) const {
    const Point cell = cell_of(at);
    return {std::clamp(at.x + field.sample(cell, channel + count), 0.0f, (heat_.width() - 1) * stride_),
            std::clamp(at.y + field.sample(cell, channel), 0.0f, (heat_.height() - 1) * stride_)};
  }

  Keypoint scored(Point at, int joint) const {
    return {at.x, at.y, 0, sigmoid(heat_.sample(cell_of(at), joint))};
  }

  /// Both directions' displacements are in one tensor.
  bool merged_;
  Grid heat_;
  Grid offsets_;
  Grid forward_;
  Grid backward_;
  float stride_;
};

bool is_taken(std::span<const Sighting> people, int joint, const Keypoint& keypoint) {
  return std::any_of(people.begin(), people.end(), [&](const Sighting& person) {
    return squared_distance(position(person.pose.keypoints[joint]), position(keypoint)) <=
           kSameJointRadius * kSameJointRadius;
  });
}

/// Joints that an earlier pose has do not count, which is what sinks a second pose of the same person.
float score_of_own_joints(std::span<const Keypoint> joints, std::span<const Sighting> earlier) {
  float sum = 0;
  for (int joint = 0; joint < kJoints; ++joint) {
    if (!is_taken(earlier, joint, joints[joint])) sum += joints[joint].score;
  }
  return sum / kJoints;
}

}  // namespace

Decoded decode_posenet(const DecoderInput& input) {
  input.require(input.joint_count() == kJoints, input.heads[0], "17 heatmaps, with a skeleton to match");
  const Maps maps(input);
  Decoded decoded;
  for (const Seed& seed : maps.seeds(input.min_score)) {
    if (std::ssize(decoded.people) >= input.max_poses) break;
    if (is_taken(decoded.people, seed.joint, seed.keypoint)) continue;
    Pose pose{.keypoints = maps.grow(seed)};
    pose.score = score_of_own_joints(pose.keypoints, decoded.people);
    if (pose.score >= input.min_score) decoded.people.push_back({std::move(pose)});
  }

  // The model counts from the centre of the first pixel.
  const Affine to_corner = Affine::shift(0.5f, 0.5f);
  for (Sighting& person : decoded.people) transform(person.pose, to_corner);
  if (input.mask) {
    decoded.mask = mask_from_logits(Grid(input, *input.mask, 1), 4,
                                    to_corner * Affine::scale(maps.stride(), maps.stride()));
  }
  return decoded;
}

}  // namespace sinew
