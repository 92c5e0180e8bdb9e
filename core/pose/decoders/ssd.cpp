// SSD and EfficientDet as TFLite ships them, cut before their detection operator: for each anchor the offsets
// of a box from it, and a score for each class.

#include "core/pose/decoder.h"
#include "core/pose/shortlist.h"

namespace sinew {

Decoded decode_ssd(const DecoderInput& input) {
  constexpr float kSamePersonOverlap = 0.5f;
  const Head& offsets = input.heads[0];
  const Head& scores = input.heads[1];
  const Anchors& anchors = input.model.settings.anchors;
  const int64_t count = anchors.boxes.count() / 4;
  const int64_t column = anchors.background_classes + input.model.settings.person_class;
  input.require(offsets.tensor.count() == count * 4, offsets, concat("[1, ", count, ", 4]"));
  input.require(scores.shape().rank() == 3 && scores.shape()[0] == 1 && scores.shape()[1] == count &&
                    scores.shape()[2] > column,
                scores, concat("[1, ", count, ", classes]"));

  const Affine to_pixels = Affine::scale(input.size.width, input.size.height);
  Shortlist<BoxedRow> rows;
  for (int64_t row = 0; row < count; ++row) {
    const float score = scores.data()[row * scores.shape()[2] + column];
    if (!(score >= input.min_score)) continue;
    const float* anchor = anchors.boxes.data<float>() + row * 4;
    const auto offset = [&](int index) { return offsets.data()[row * 4 + index] / anchors.scales[index]; };
    const Rect box = around({anchor[1] + offset(1) * anchor[3], anchor[0] + offset(0) * anchor[2]},
                            std::exp(offset(3)) * anchor[3], std::exp(offset(2)) * anchor[2]);
    rows.add(score, {to_pixels(box), row, score});
  }
  return boxes_only(suppress_overlaps(std::move(rows).take(), kSamePersonOverlap, input.max_poses));
}

}  // namespace sinew
