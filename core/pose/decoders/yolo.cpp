// YOLO-pose as Ultralytics exports it: for each anchor a box, class scores and joints.

#include "core/pose/decoder.h"
#include "core/pose/shortlist.h"

namespace sinew {
namespace {

constexpr float kSamePersonOverlap = 0.7f;

/// The output as a table with a row for each anchor.
struct Table {
  const float* data = nullptr;
  int64_t rows = 0;
  int64_t row_step = 1;
  int64_t column_step = 1;
  int64_t first_joint = 0;
  /// Exported with suppression: a row starts with the box's corners, the score and the class.
  bool suppressed = false;

  float at(int64_t row, int64_t column) const { return data[row * row_step + column * column_step]; }

  float score(int64_t row) const {
    float best = at(row, 4);
    for (int64_t column = 5; !suppressed && column < first_joint; ++column)
      best = std::max(best, at(row, column));
    return best;
  }

  Rect box(int64_t row) const {
    const Point first{at(row, 0), at(row, 1)};
    return suppressed ? from_corners(first, {at(row, 2), at(row, 3)}) : around(first, at(row, 2), at(row, 3));
  }
};

Table read_table(const DecoderInput& input) {
  const Head& head = input.heads[0];
  const Shape& shape = head.shape();
  constexpr std::string_view kExpected = "[1, 4 + classes + 3 * joints, anchors]";
  input.require(shape.rank() == 3 && shape[0] == 1, head, kExpected);
  const int64_t joint_values = int64_t{input.joint_count()} * input.model.settings.values_per_joint;
  if (const int64_t lead = shape[2] - joint_values;
      shape[1] != joint_values + 5 && (lead == 5 || lead == 6)) {
    return {head.data(), shape[1], shape[2], 1, lead, lead == 6};
  }
  input.require(shape[1] >= joint_values + 5, head, kExpected);
  return {head.data(), shape[2], 1, shape[2], shape[1] - joint_values, false};
}

Pose read_pose(const DecoderInput& input, const Table& table, int64_t row) {
  Pose pose{.score = table.score(row), .box = table.box(row)};
  const int values = input.model.settings.values_per_joint;
  pose.keypoints.resize(input.joint_count());
  int64_t column = table.first_joint;
  for (Keypoint& joint : pose.keypoints) {
    joint = {table.at(row, column), table.at(row, column + 1), 0,
             values > 2 ? table.at(row, column + 2) : pose.score};
    column += values;
  }
  // TFLite exports give shares of the input's sides, and nobody is two pixels tall in its very corner.
  if (std::max({longer_side(pose.box), pose.box.x, pose.box.y}) < 2)
    transform(pose, Affine::scale(input.size.width, input.size.height));
  return pose;
}

}  // namespace

Decoded decode_yolo(const DecoderInput& input) {
  const Table table = read_table(input);
  Shortlist<BoxedRow> rows;
  for (int64_t row = 0; row < table.rows; ++row) {
    if (const float score = table.score(row); score >= input.min_score)
      rows.add(score, {table.box(row), row});
  }
  Decoded decoded;
  for (const BoxedRow& kept : suppress_overlaps(std::move(rows).take(), kSamePersonOverlap, input.max_poses))
    decoded.people.push_back({read_pose(input, table, kept.row)});
  return decoded;
}

}  // namespace sinew
