// MoveNet decodes its own heatmaps, and gives (y, x, score) triples as shares of the input's sides.

#include "core/pose/decoder.h"
#include "core/pose/shortlist.h"

namespace sinew {
namespace {

std::vector<Keypoint> read_joints(const DecoderInput& input, const float* triples) {
  std::vector<Keypoint> joints(input.joint_count());
  for (Keypoint& joint : joints) {
    joint = {triples[1] * input.size.width, triples[0] * input.size.height, 0, triples[2]};
    triples += 3;
  }
  return joints;
}

}  // namespace

Decoded decode_movenet_single(const DecoderInput& input) {
  const Head& head = input.heads[0];
  input.require(input.joint_count() == 17 && head.tensor.count() == 17 * 3, head, "[1, 1, 17, 3]");
  Pose pose{.keypoints = read_joints(input, head.data())};
  pose.score = mean_score(pose.keypoints);
  return {{{std::move(pose)}}};
}

Decoded decode_movenet_multi(const DecoderInput& input) {
  const Head& head = input.heads[0];
  const int row_length = 3 * input.joint_count() + 5;
  input.require(head.shape().rank() == 3 && head.shape().back() == row_length, head,
                "[1, people, 3 * joints + 5]");
  const Affine to_pixels = Affine::scale(input.size.width, input.size.height);
  Shortlist<const float*> rows(input.max_poses);
  for (int64_t start = 0; start < head.tensor.count(); start += row_length) {
    const float score = head.data()[start + row_length - 1];
    if (score >= input.min_score) rows.add(score, head.data() + start);
  }
  Decoded decoded;
  for (const float* row : std::move(rows).take()) {
    const float* box = row + row_length - 5;
    decoded.people.push_back({{.score = box[4],
                               .box = to_pixels(from_corners({box[1], box[0]}, {box[3], box[2]})),
                               .keypoints = read_joints(input, row)}});
  }
  return decoded;
}

}  // namespace sinew
