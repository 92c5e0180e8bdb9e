// SimCC, as in RTMPose: each joint's x and y are classified separately, into bins finer than a pixel.

#include <algorithm>

#include "core/pose/decoder.h"

namespace sinew {
namespace {

struct AxisPeak {
  float pixel;
  float value;
};

/// The centroid of the part of a peak that is over half its height. A peak is many bins wide, so its highest
/// bin wanders with the noise, and this is both steadier and nearer to the truth.
float centroid(std::span<const float> bins, int64_t highest) {
  const float half = bins[highest] / 2;
  if (!(half > 0 && std::isfinite(half))) return static_cast<float>(highest);
  int64_t first = highest;
  while (first > 0 && bins[first - 1] > half) --first;
  float sum = 0;
  float weights = 0;
  for (int64_t bin = first; bin < std::ssize(bins) && bins[bin] > half; ++bin) {
    sum += (bins[bin] - half) * static_cast<float>(bin - highest);
    weights += bins[bin] - half;
  }
  return static_cast<float>(highest) + sum / weights;
}

AxisPeak find_peak(const Head& head, int joint, int pixels) {
  const int64_t count = head.shape().back();
  const std::span<const float> bins(head.data() + joint * count, count);
  const int64_t highest = std::ranges::max_element(bins) - bins.begin();
  // Bin 0 is the centre of the first pixel.
  return {centroid(bins, highest) * pixels / count + 0.5f, bins[highest]};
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
    const AxisPeak x = find_peak(input.heads[0], joint, input.size.width);
    const AxisPeak y = find_peak(input.heads[1], joint, input.size.height);
    const float weaker = std::min(x.value, y.value);
    pose.keypoints.push_back({x.pixel, y.pixel, 0, input.model.settings.logits ? sigmoid(weaker) : weaker});
  }
  pose.score = presence_score(pose.keypoints);
  return {{{std::move(pose)}}};
}

}  // namespace sinew
