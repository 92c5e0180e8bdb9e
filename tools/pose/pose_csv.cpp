#include "tools/pose/pose_csv.h"

#include <glib.h>

#include <algorithm>
#include <chrono>

#include "core/base/error.h"
#include "core/motion/angles.h"
#include "core/motion/formats/text.h"

namespace sinew::tools {
namespace {

using Cells = std::vector<std::string>;

constexpr int kDegreeDecimals = 2;

constexpr const char* kHeaderOfAFile =
    R"re(^input,frame,time,id,score,box_x,box_y,box_width,box_height)re"
    R"re((?:,(?:[^,"]*_(?:[xyz]|score)|"(?:[^"]|"")*_(?:[xyz]|score)"))*+)re"
    R"re((?:,filled(?:,(?:(?:left_hand|right_hand|face)_[^,"]*|[^,"]*_angle|"(?:[^"]|"")*_angle"))*+)?$)re";

bool reads_as_formula(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string::npos;
}

/// `guard` goes before a text that a spreadsheet would run. Some spreadsheets split at semicolons and tabs.
std::string text_cell(const std::string& text, const char* guard) {
  g_autofree char* valid = g_utf8_make_valid(text.c_str(), -1);
  g_autoptr(GString) cell = g_string_new(valid);
  if (reads_as_formula(text)) g_string_prepend(cell, guard);
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return cell->str;
  g_string_replace(cell, "\"", "\"\"", 0);
  return concat('"', cell->str, '"');
}

void add_columns(Cells& columns, const std::string& prefix, const Cells& names,
                 std::initializer_list<const char*> endings) {
  for (const std::string& name : names) {
    for (const char* ending : endings) columns.push_back(text_cell(prefix + name + ending, "'"));
  }
}

void add_joint(Cells& cells, const Keypoint& joint) {
  cells.insert(cells.end(), {decimal(joint.x, kPixelDecimals), decimal(joint.y, kPixelDecimals),
                             decimal(joint.score, kScoreDecimals)});
}

/// The cells of a part that is not seen are empty.
void add_part(Cells& cells, const Pose& pose, const PoseLayout::Part& wanted) {
  const size_t end = cells.size() + 1 + 4 * wanted.skeleton->joints.size();
  if (const auto part = std::ranges::find(pose.parts, wanted.name, &Part::name); part != pose.parts.end()) {
    cells.push_back(decimal(part->score, kScoreDecimals));
    for (const Keypoint& joint : part->keypoints) {
      add_joint(cells, joint);
      cells.push_back(decimal(joint.z, kPixelDecimals));
    }
  }
  cells.resize(end);
}

void add_angle_cells(Cells& cells, const std::vector<Angle>& angles, const Cells& names) {
  for (const std::string& name : names) {
    const auto angle = std::ranges::find(angles, name, &Angle::name);
    cells.push_back(angle == angles.end() ? "" : decimal(angle->degrees, kDegreeDecimals));
  }
}

}  // namespace

PoseCsv::PoseCsv(const PoseLayout& layout, bool has_angles, bool is_live)
    : layout_(layout), angles_(has_angles ? angle_names(*layout.skeleton) : Cells()), is_live_(is_live) {}

Cells PoseCsv::pose_columns() const {
  const Skeleton& skeleton = *layout_.skeleton;
  Cells columns{"id", "score", "box_x", "box_y", "box_width", "box_height"};
  add_columns(columns, "", skeleton.joints, {"_x", "_y", "_score"});
  if (skeleton.is_3d) add_columns(columns, "", skeleton.joints, {"_z", "_world_x", "_world_y", "_world_z"});
  columns.emplace_back("filled");
  add_columns(columns, "", angles_, {"_angle"});
  if (skeleton.is_3d) add_columns(columns, "", angles_, {"_world_angle"});
  for (const PoseLayout::Part& part : layout_.parts) {
    add_columns(columns, "", {part.name}, {"_score"});
    add_columns(columns, part.name + "_", part.skeleton->joints, {"_x", "_y", "_score", "_z"});
  }
  return columns;
}

Cells PoseCsv::cells_of(const Pose& pose) const {
  Cells cells{std::to_string(pose.id), decimal(pose.score, kScoreDecimals)};
  for (const float pixels : {pose.box.x, pose.box.y, pose.box.width, pose.box.height})
    cells.push_back(decimal(pixels, kPixelDecimals));
  for (const Keypoint& joint : pose.keypoints) add_joint(cells, joint);
  const bool is_3d = layout_.skeleton->is_3d;
  const size_t after_depth = cells.size() + (is_3d ? 4 * pose.keypoints.size() : 0);
  for (size_t i = 0; i < pose.world.size(); ++i) {
    cells.push_back(decimal(pose.keypoints[i].z, kPixelDecimals));
    for (const float metres : pose.world[i]) cells.push_back(decimal(metres, kMetreDecimals));
  }
  // A close-up of a hand or a face has no world coordinates.
  cells.resize(after_depth);
  cells.emplace_back(pose.filled ? "1" : "0");
  add_angle_cells(cells, pose.angles, angles_);
  if (is_3d) add_angle_cells(cells, pose.world_angles, angles_);
  for (const PoseLayout::Part& part : layout_.parts) add_part(cells, pose, part);
  return cells;
}

std::string PoseCsv::header() const {
  return concat("input,frame,time,", join(pose_columns(), ","), is_live_ ? ",clock,event" : "", "\n");
}

std::string PoseCsv::row(const FrameRecord& frame, Cells pose, const char* event) const {
  if (is_live_) pose.insert(pose.end(), {frame.label.time ? iso_8601(*frame.label.time) : "", event});
  // Only a relative path can start like a formula, and it still names its file after `./`.
  std::string text = concat(text_cell(frame.input, "./"), ",", frame.number, ",",
                            frame.position ? decimal(frame.seconds(), kSecondDecimals) : "");
  for (const std::string& cell : pose) text += ',' + cell;
  return text + '\n';
}

std::string PoseCsv::rows(const FrameRecord& frame) const {
  std::string text;
  for (const Pose& pose : frame.set.poses) text += row(frame, cells_of(pose), "");
  return text;
}

std::string PoseCsv::event_row(const FrameRecord& frame, const char* event) const {
  return is_live_ ? row(frame, Cells(pose_columns().size()), event) : "";
}

bool is_csv_header_of_a_file(const std::string& line) {
  return g_regex_match_simple(kHeaderOfAFile, line.c_str(), G_REGEX_RAW, {});
}

}  // namespace sinew::tools
