// RTMO as MMDeploy exports it: boxes with scores, and each box's joints, in input pixels.

#include "core/pose/decoder.h"

namespace sinew {

Decoded decode_rtmo(const DecoderInput& input) {
  constexpr int kBoxLength = 5;
  constexpr float kSamePersonOverlap = 0.65f;
  const Head& boxes = input.heads[0];
  const Head& joints = input.heads[1];
  input.require(boxes.shape().rank() == 3 && boxes.shape().back() == kBoxLength, boxes, "[1, people, 5]");
  const int64_t people = boxes.tensor.count() / kBoxLength;
  input.require(joints.tensor.count() == people * input.joint_count() * 3, joints, "[1, people, joints, 3]");

  Decoded decoded;
  for (int64_t i = 0; i < people; ++i) {
    const float* box = boxes.data() + i * kBoxLength;
    if (!(box[4] >= input.min_score)) continue;
    Pose pose{.score = box[4], .box = from_corners({box[0], box[1]}, {box[2], box[3]})};
    for (int joint = 0; joint < input.joint_count(); ++joint) {
      const float* values = joints.data() + (i * input.joint_count() + joint) * 3;
      pose.keypoints.push_back({values[0], values[1], 0, values[2]});
    }
    decoded.people.push_back({std::move(pose)});
  }
  suppress_overlaps(decoded.people, kSamePersonOverlap, input.max_poses);
  return decoded;
}

}  // namespace sinew
