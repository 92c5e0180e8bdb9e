// SimCC, as in RTMPose: each joint's x and y are classified separately, into bins finer than a pixel.

#include <algorithm>

#include "core/pose/decoder.h"

namespace sinew {
namespace {

struct Peak {
  float pixel;
  float value;
};

Peak find_peak(const Head& head, int joint, int pixels) {
  const int64_t bins = head.shape().back();
  const float* values = head.data() + joint * bins;
  const float* best = std::max_element(values, values + bins);
  // Bin 0 is the centre of the first pixel.
  return {static_cast<float>(best - values) * pixels / bins + 0.5f, *best};
}

}  // namespace

Decoded decode_simcc(const DecoderInput& input) {
  for (const Head& head : input.heads) {
    input.require(
        head.shape().rank() == 3 && head.shape()[1] == input.joint_count() && head.tensor.count() > 0, head,
        "[1, joints, bins]");
  }
  Pose pose;
  for (int joint = 0; joint < input.joint_count(); ++joint) {
    const Peak x = find_peak(input.heads[0], joint, input.size.width);
    const Peak y = find_peak(input.heads[1], joint, input.size.height);
    const float weaker = std::min(x.value, y.value);
    pose.keypoints.push_back({x.pixel, y.pixel, 0, input.model.settings.logits ? sigmoid(weaker) : weaker});
  }
  pose.score = mean_score(pose.keypoints);
  return {{{std::move(pose)}}};
}

}  // namespace sinew
