// PoseNet and BodyPix. Each peak of a heatmap seeds a pose, which grows along the limbs' displacements.

#include <algorithm>
#include <bit>
#include <map>

#include "core/pose/decoder.h"
#include "core/pose/shortlist.h"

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
constexpr int kMaskUpscale = 4;

struct RootJoint {
  Keypoint keypoint;
  int joint = 0;
};

float stride_of(Size input, const HeadMap& map) {
  const int pixels = std::max(input.width, input.height) - 1;
  const int cells = std::max({map.width(), map.height(), 2}) - 1;
  return static_cast<float>(std::bit_floor(static_cast<unsigned>(std::max(pixels / cells, 1))));
}

class Maps {
 public:
  explicit Maps(const DecoderInput& input)
      : merged_(input.heads.size() == 3),
        heat_(input, input.heads[0], kJoints),
        offsets_(input, input.heads[1], 2 * kJoints),
        forward_(input, input.heads[2], (merged_ ? 4 : 2) * kLimbs),
        backward_(input, input.heads.back(), (merged_ ? 4 : 2) * kLimbs),
        stride_(stride_of(input.size, heat_)) {}

  /// Best first.
  std::vector<RootJoint> seeds(float min_score) const {
    const float min_logit = logit_of(min_score);
    Shortlist<RootJoint> found;
    for (int y = 0; y < heat_.height(); ++y) {
      for (int x = 0; x < heat_.width(); ++x) {
        for (int joint = 0; joint < kJoints; ++joint) {
          const float logit = heat_.at(x, y, joint);
          if (!(logit >= min_logit) || !is_peak(x, y, joint)) continue;
          const Point at = moved({x * stride_, y * stride_}, offsets_, joint, kJoints);
          const float score = sigmoid(logit);
          found.add(score, {{at.x, at.y, 0, score}, joint});
        }
      }
    }
    return std::move(found).take();
  }

  /// The limbs form a tree, so two sweeps reach every joint: towards the nose, then away from it.
  std::vector<Keypoint> grow(const RootJoint& seed) const {
    std::vector<Keypoint> joints(kJoints);
    std::array<bool, kJoints> placed{};
    joints[seed.joint] = scored(position(seed.keypoint), seed.joint);
    placed[seed.joint] = true;
    const auto step = [&](int from, int to, const HeadMap& displacements, int channel) {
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
  Point moved(Point at, const HeadMap& field, int channel, int count) const {
    const Point cell = cell_of(at);
    return {std::clamp(at.x + field.sample(cell, channel + count), 0.0f, (heat_.width() - 1) * stride_),
            std::clamp(at.y + field.sample(cell, channel), 0.0f, (heat_.height() - 1) * stride_)};
  }

  Keypoint scored(Point at, int joint) const {
    return {at.x, at.y, 0, sigmoid(heat_.sample(cell_of(at), joint))};
  }

  /// Both directions' displacements are in one tensor.
  bool merged_;
  HeadMap heat_;
  HeadMap offsets_;
  HeadMap forward_;
  HeadMap backward_;
  float stride_;
};

/// The joints of the poses found so far.
class TakenJoints {
 public:
  void add(std::span<const Keypoint> joints) {
    for (int joint = 0; joint < kJoints; ++joint) {
      if (!std::isnan(joints[joint].x)) y_by_x_[joint].emplace(joints[joint].x, joints[joint].y);
    }
  }

  bool has(int joint, Point at) const {
    const auto& taken = y_by_x_[joint];
    for (auto near = taken.lower_bound(at.x - kSameJointRadius);
         near != taken.end() && near->first <= at.x + kSameJointRadius; ++near) {
      if (squared_distance({near->first, near->second}, at) <= kSameJointRadius * kSameJointRadius)
        return true;
    }
    return false;
  }

 private:
  std::array<std::multimap<float, float>, kJoints> y_by_x_;
};

/// Joints that an earlier pose has do not count, which is what sinks a second pose of the same person.
float score_of_own_joints(std::span<const Keypoint> joints, const TakenJoints& taken) {
  float sum = 0;
  for (int joint = 0; joint < kJoints; ++joint) {
    if (!taken.has(joint, position(joints[joint]))) sum += joints[joint].score;
  }
  return sum / kJoints;
}

}  // namespace

Decoded decode_posenet(const DecoderInput& input) {
  input.require(input.joint_count() == kJoints, input.heads[0], "17 heatmaps, with a skeleton to match");
  const Maps maps(input);
  Decoded decoded;
  TakenJoints taken;
  for (const RootJoint& seed : maps.seeds(input.min_score)) {
    if (std::ssize(decoded.people) >= input.max_poses) break;
    if (taken.has(seed.joint, position(seed.keypoint))) continue;
    Pose pose{.keypoints = maps.grow(seed)};
    pose.score = score_of_own_joints(pose.keypoints, taken);
    if (!(pose.score >= input.min_score)) continue;
    taken.add(pose.keypoints);
    decoded.people.push_back({std::move(pose)});
  }

  // The model counts from the centre of the first pixel.
  const Affine to_corner = Affine::shift(0.5f, 0.5f);
  for (Detection& person : decoded.people) transform(person.pose, to_corner);
  if (input.mask) {
    const HeadMap logits(input, *input.mask, 1);
    const float stride = stride_of(input.size, logits);
    decoded.mask = mask_from_logits(logits, std::min(static_cast<int>(stride), kMaskUpscale),
                                    to_corner * Affine::scale(stride, stride));
  }
  return decoded;
}

}  // namespace sinew
