// YOLO as Ultralytics exports it: for each anchor a box and class scores, and in YOLO-pose the joints too.

#include <algorithm>

#include "core/describe/anchors.h"
#include "core/describe/family.h"
#include "core/pose/decoder.h"
#include "core/pose/shortlist.h"

namespace sinew {
namespace {

constexpr float kSamePersonOverlap = 0.7f;
/// TFLite exports give shares of the input's sides, and nobody fits into so few pixels at its very corner.
constexpr float kLargestShare = 3;

/// What a row has before its joints.
enum class Form {
  /// The box's centre and size, and a score for each class.
  Classes,
  /// The same, with objectness before the classes, as YOLOv5 to v7 have it.
  Objectness,
  /// Exported with suppression: the box's corners, the score and the class.
  Suppressed
};

/// The output as a table with a row for each anchor.
struct Table {
  const float* data = nullptr;
  int64_t rows = 0;
  int64_t row_step = 1;
  int64_t column_step = 1;
  int64_t first_joint = 0;
  Form form = Form::Classes;
  /// Empty where every class is people.
  std::optional<int> person_class;

  float at(int64_t row, int64_t column) const { return data[row * row_step + column * column_step]; }
  int first_class() const { return form == Form::Objectness ? 5 : 4; }

  float score(int64_t row) const {
    if (form == Form::Suppressed)
      return !person_class || at(row, 5) == static_cast<float>(*person_class) ? at(row, 4) : 0;
    float best = at(row, first_class() + person_class.value_or(0));
    for (int64_t column = first_class() + 1; !person_class && column < first_joint; ++column)
      best = std::max(best, at(row, column));
    return form == Form::Objectness ? best * at(row, 4) : best;
  }

  Rect box(int64_t row) const {
    const Point first{at(row, 0), at(row, 1)};
    return form == Form::Suppressed ? from_corners(first, {at(row, 2), at(row, 3)})
                                    : around(first, at(row, 2), at(row, 3));
  }
};

bool has_joints(const DecoderInput& input) { return input.model.recipe->decoder == Decoder::YoloPose; }

/// For a table whose anchors come first.
Form form_of(int64_t rows, int64_t lead, Size input) {
  constexpr int64_t kCocoWithObjectness = 85;
  const int per_cell = rows_per_cell(rows, input);
  if (lead == 6 && per_cell == 0) return Form::Suppressed;
  return lead > 5 && (per_cell == 3 || lead == kCocoWithObjectness) ? Form::Objectness : Form::Classes;
}

Table read_table(const DecoderInput& input) {
  const Head& head = input.heads[0];
  const Shape& shape = head.shape();
  const std::string_view expected =
      has_joints(input) ? "[1, 4 + classes + 3 * joints, anchors]" : "[1, 4 + classes, anchors]";
  input.require(shape.rank() == 3 && shape[0] == 1, head, expected);
  const DecoderSettings& settings = input.model.settings;
  const int64_t joint_values =
      has_joints(input) ? int64_t{input.joint_count()} * settings.values_per_joint : 0;
  const int64_t lead = shape[2] - joint_values;
  const bool anchors_first = has_joints(input) ? shape[1] != joint_values + 5 && (lead == 5 || lead == 6)
                                               : lead == 6 || shape[1] > shape[2];
  Table table = anchors_first
                    ? Table{head.data(), shape[1], shape[2], 1, lead, form_of(shape[1], lead, input.size)}
                    : Table{head.data(), shape[2], 1, shape[2], shape[1] - joint_values};
  if (!has_joints(input)) table.person_class = settings.person_class;
  input.require(table.form == Form::Suppressed ||
                    table.first_joint > table.first_class() + table.person_class.value_or(0),
                head, expected);
  return table;
}

/// Older TFLite exports give the box as shares but the joints in pixels, so each is judged by itself.
Pose read_pose(const DecoderInput& input, const Table& table, const BoxedRow& row) {
  Pose pose{.score = row.score, .box = row.box};
  const Affine to_pixels = Affine::scale(input.size.width, input.size.height);
  if (std::max({longer_side(pose.box), pose.box.x, pose.box.y}) < kLargestShare)
    pose.box = to_pixels(pose.box);
  if (!has_joints(input)) return pose;

  const int values = input.model.settings.values_per_joint;
  pose.keypoints.resize(input.joint_count());
  int64_t column = table.first_joint;
  for (Keypoint& joint : pose.keypoints) {
    joint = {table.at(row.row, column), table.at(row.row, column + 1), 0,
             values > 2 ? table.at(row.row, column + 2) : pose.score};
    column += values;
  }
  const auto is_in_pixels = [](const Keypoint& joint) {
    return std::isfinite(joint.x + joint.y) && std::max(joint.x, joint.y) >= kLargestShare;
  };
  if (std::ranges::any_of(pose.keypoints, is_in_pixels)) return pose;
  for (Keypoint& joint : pose.keypoints) {
    const Point at = to_pixels(position(joint));
    joint = {at.x, at.y, 0, joint.score};
  }
  return pose;
}

}  // namespace

Decoded decode_yolo(const DecoderInput& input) {
  const Table table = read_table(input);
  Shortlist<BoxedRow> rows;
  for (int64_t row = 0; row < table.rows; ++row) {
    if (const float score = table.score(row); score >= input.min_score)
      rows.add(score, {table.box(row), row, score});
  }
  Decoded decoded;
  for (const BoxedRow& kept : suppress_overlaps(std::move(rows).take(), kSamePersonOverlap, input.max_poses))
    decoded.people.push_back({read_pose(input, table, kept)});
  return decoded;
}

}  // namespace sinew
