// One person, with a heatmap for each joint, and perhaps one more for the background.

#include <limits>

#include "core/pose/decoder.h"

namespace sinew {
namespace {

/// In cells. The peak is a run of equal cells where a model saturates, and then its middle counts.
Keypoint find_peak(const HeadMap& heat, int joint) {
  float peak = -std::numeric_limits<float>::infinity();
  int column = 0;
  int row = 0;
  for (int y = 0; y < heat.height(); ++y) {
    for (int x = 0; x < heat.width(); ++x) {
      if (!(heat.at(x, y, joint) > peak)) continue;
      peak = heat.at(x, y, joint);
      column = x;
      row = y;
    }
  }
  const auto refine = [&](int first, int cells, auto value_at) {
    int last = first;
    while (last + 1 < cells && value_at(last + 1) == peak) ++last;
    const bool inside = first > 0 && last + 1 < cells;
    return (first + last + 1) / 2.0f +
           (inside ? peak_offset(value_at(first - 1), peak, value_at(last + 1)) : 0);
  };
  return {refine(column, heat.width(), [&](int x) { return heat.at(x, row, joint); }),
          refine(row, heat.height(), [&](int y) { return heat.at(column, y, joint); }), 0, peak};
}

}  // namespace

Decoded decode_heatmaps(const DecoderInput& input) {
  const HeadMap heat(input, input.heads[0], input.joint_count(), 1);
  Pose pose;
  for (int joint = 0; joint < input.joint_count(); ++joint) {
    Keypoint peak = find_peak(heat, joint);
    if (input.model.settings.logits) peak.score = sigmoid(peak.score);
    pose.keypoints.push_back(peak);
  }
  pose.score = mean_score(pose.keypoints);
  transform(pose, Affine::scale(static_cast<float>(input.size.width) / heat.width(),
                                static_cast<float>(input.size.height) / heat.height()));
  return {{{std::move(pose)}}};
}

}  // namespace sinew
