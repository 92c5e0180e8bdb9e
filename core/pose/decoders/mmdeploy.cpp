// Models as MMDeploy exports them: boxes with scores in input pixels, and each box's class (RTMDet, YOLOX) or
// joints (RTMO).

#include "core/pose/decoder.h"
#include "core/pose/shortlist.h"

namespace sinew {
namespace {

constexpr int kBoxLength = 5;

int64_t count_boxes(const DecoderInput& input) {
  const Head& boxes = input.heads[0];
  input.require(boxes.shape().rank() == 3 && boxes.shape().back() == kBoxLength, boxes, "[1, boxes, 5]");
  return boxes.tensor.count() / kBoxLength;
}

/// Some exports leave suppression out, or make it lenient for the sake of a benchmark's recall.
template <typename Predicate>
std::vector<BoxedRow> best_boxes(const DecoderInput& input, Predicate is_person) {
  constexpr float kSamePersonOverlap = 0.65f;
  Shortlist<BoxedRow> rows;
  for (int64_t row = 0, count = count_boxes(input); row < count; ++row) {
    const float* box = input.heads[0].data() + row * kBoxLength;
    if (box[4] >= input.min_score && is_person(row))
      rows.add(box[4], {from_corners({box[0], box[1]}, {box[2], box[3]}), row, box[4]});
  }
  return suppress_overlaps(std::move(rows).take(), kSamePersonOverlap, input.max_poses);
}

}  // namespace

Decoded decode_mmdeploy(const DecoderInput& input) {
  const Head& labels = input.heads[1];
  input.require(labels.tensor.count() == count_boxes(input), labels, "[1, boxes]");
  const auto person = static_cast<float>(input.model.settings.person_class);
  return boxes_only(best_boxes(input, [&](int64_t row) { return labels.data()[row] == person; }));
}

Decoded decode_rtmo(const DecoderInput& input) {
  const Head& joints = input.heads[1];
  input.require(joints.tensor.count() == count_boxes(input) * input.joint_count() * 3, joints,
                "[1, people, joints, 3]");
  Decoded decoded;
  for (const auto& [box, row, score] : best_boxes(input, [](int64_t) { return true; })) {
    Pose pose{.score = score, .box = box};
    for (int joint = 0; joint < input.joint_count(); ++joint) {
      const float* values = joints.data() + (row * input.joint_count() + joint) * 3;
      pose.keypoints.push_back({values[0], values[1], 0, values[2]});
    }
    decoded.people.push_back({std::move(pose)});
  }
  return decoded;
}

}  // namespace sinew
