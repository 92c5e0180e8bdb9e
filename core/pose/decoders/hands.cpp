// MediaPipe's models of one hand: the small one that corrects its crop, and the one that finds its 21 joints.

#include <array>

#include "core/pose/decoder.h"
#include "core/pose/parts/crops.h"

namespace sinew {
namespace {

constexpr int kHandJoints = 21;
/// The model gives depths on this share of the scale of x.
constexpr float kDepthScale = 0.4f;
/// The wrist and the lower joints of each finger. Unlike the tips, they keep their places as the hand closes.
constexpr std::array kPalm{0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18};

BodyAxis next_crop(const std::vector<Keypoint>& joints) {
  std::array<Keypoint, kPalm.size()> palm;
  for (size_t i = 0; i < kPalm.size(); ++i) palm[i] = joints[kPalm[i]];
  const Keypoint &index = joints[5], &middle = joints[9], &ring = joints[13];
  const Point knuckles{(index.x + 2 * middle.x + ring.x) / 4, (index.y + 2 * middle.y + ring.y) / 4};
  return crop_axis(palm, step_between(position(joints[0]), knuckles), {2, 0.1f});
}

}  // namespace

Decoded decode_hand_recrop(const DecoderInput& input) {
  const Head& points = input.heads[0];
  input.require(points.tensor.count() == 4, points, "two points");
  const Point middle{points.data()[0], points.data()[1]};
  const Point below{points.data()[2], points.data()[3]};
  const float side = 2 * distance(middle, below);
  return {{{.pose = {.score = 1},
            .axis = crop_axis(around(middle, side, side), step_between(below, middle), {1, 0.1f})}}};
}

Decoded decode_hand_landmarks(const DecoderInput& input) {
  const Head& points = input.heads[0];
  input.require(input.joint_count() == kHandJoints && points.tensor.count() == int64_t{3} * kHandJoints,
                points, "[1, 63]");
  for (const Head& head : input.heads.subspan(1)) input.require(head.tensor.count() == 1, head, "[1, 1]");
  const float presence = *input.heads[1].data();
  if (!(presence >= input.min_score)) return {};

  Detection hand{.pose = {.score = presence}};
  for (int joint = 0; joint < kHandJoints; ++joint) {
    const float* values = points.data() + ptrdiff_t{3} * joint;
    hand.pose.keypoints.push_back({values[0], values[1], values[2] / kDepthScale, presence});
  }
  hand.axis = next_crop(hand.pose.keypoints);
  if (const float rightness = *input.heads[2].data(); rightness >= 0 && rightness <= 1)
    hand.rightness = rightness;
  return {{std::move(hand)}};
}

}  // namespace sinew
