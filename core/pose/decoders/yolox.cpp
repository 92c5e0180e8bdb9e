// YOLOX as Megvii exports it: for each cell of its grids a box, objectness and a score for each class.

#include "core/describe/anchors.h"
#include "core/pose/decoder.h"
#include "core/pose/shortlist.h"

namespace sinew {
namespace {

constexpr float kYoloxOverlap = 0.45f;
constexpr int kFirstClass = 5;

/// By default a box is in strides from its cell, with the logarithms of its sides. An export that decodes its
/// own boxes gives pixels, and those are never all as small as this.
Rect box_of(const float* values, int64_t row, Size input) {
  constexpr float kLargestRaw = 8;
  if (std::max({values[0], values[1], values[2], values[3]}) > kLargestRaw)
    return around({values[0], values[1]}, values[2], values[3]);
  for (const int stride : kYoloStrides) {
    const int64_t columns = cells_along(input.width, stride);
    const int64_t cells = columns * cells_along(input.height, stride);
    if (row < cells) {
      const auto [y, x] = std::div(row, columns);
      return around({(x + values[0]) * stride, (y + values[1]) * stride}, std::exp(values[2]) * stride,
                    std::exp(values[3]) * stride);
    }
    row -= cells;
  }
  return {};
}

}  // namespace

Decoded decode_yolox(const DecoderInput& input) {
  const Head& head = input.heads[0];
  const Shape& shape = head.shape();
  const int column = kFirstClass + input.model.settings.person_class;
  input.require(
      shape.rank() == 3 && shape[0] == 1 && rows_per_cell(shape[1], input.size) == 1 && shape[2] > column,
      head, "[1, cells, 5 + classes]");
  Shortlist<BoxedRow> rows;
  for (int64_t row = 0; row < shape[1]; ++row) {
    const float* values = head.data() + row * shape[2];
    if (const float score = values[4] * values[column]; score >= input.min_score)
      rows.add(score, {box_of(values, row, input.size), row, score});
  }
  return boxes_only(suppress_overlaps(std::move(rows).take(), kYoloxOverlap, input.max_poses));
}

}  // namespace sinew
