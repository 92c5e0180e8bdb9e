// RTMO as MMDeploy exports it: boxes with scores, and each box's joints, in input pixels.

#include "core/pose/decoder.h"
#include "core/pose/shortlist.h"

namespace sinew {

Decoded decode_rtmo(const DecoderInput& input) {
  constexpr int kBoxLength = 5;
  constexpr float kSamePersonOverlap = 0.65f;
  const Head& boxes = input.heads[0];
  const Head& joints = input.heads[1];
  input.require(boxes.shape().rank() == 3 && boxes.shape().back() == kBoxLength, boxes, "[1, people, 5]");
  const int64_t people = boxes.tensor.count() / kBoxLength;
  input.require(joints.tensor.count() == people * input.joint_count() * 3, joints, "[1, people, joints, 3]");

  Shortlist<BoxedRow> rows;
  for (int64_t row = 0; row < people; ++row) {
    const float* box = boxes.data() + row * kBoxLength;
    if (box[4] >= input.min_score) rows.add(box[4], {from_corners({box[0], box[1]}, {box[2], box[3]}), row});
  }
  Decoded decoded;
  for (const auto& [box, row] :
       suppress_overlaps(std::move(rows).take(), kSamePersonOverlap, input.max_poses)) {
    Pose pose{.score = boxes.data()[row * kBoxLength + 4], .box = box};
    for (int joint = 0; joint < input.joint_count(); ++joint) {
      const float* values = joints.data() + (row * input.joint_count() + joint) * 3;
      pose.keypoints.push_back({values[0], values[1], 0, values[2]});
    }
    decoded.people.push_back({std::move(pose)});
  }
  return decoded;
}

}  // namespace sinew
