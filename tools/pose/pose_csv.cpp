#include "tools/pose/pose_csv.h"

#include <glib.h>

#include "core/base/error.h"
#include "tools/terminal/report.h"

namespace sinew::tools {
namespace {

constexpr int kPixelDecimals = 2;
constexpr int kScoreDecimals = 4;
constexpr int kMetreDecimals = 4;
constexpr int kSecondDecimals = 6;

constexpr const char* kHeaderOfAFile =
    R"re(^input,frame,time,id,score,box_x,box_y,box_width,box_height)re"
    R"re((?:,(?:[^,"]*_(?:[xyz]|score)|"(?:[^"]|"")*_(?:[xyz]|score)"))*+(?:,filled)?$)re";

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

std::vector<std::string> cells_of(const Pose& pose) {
  std::vector<std::string> cells{std::to_string(pose.id)};
  const auto add = [&](float value, int decimals) { cells.push_back(with_decimals(value, decimals)); };
  add(pose.score, kScoreDecimals);
  for (const float value : {pose.box.x, pose.box.y, pose.box.width, pose.box.height})
    add(value, kPixelDecimals);
  for (const Keypoint& joint : pose.keypoints) {
    add(joint.x, kPixelDecimals);
    add(joint.y, kPixelDecimals);
    add(joint.score, kScoreDecimals);
  }
  for (size_t i = 0; i < pose.world.size(); ++i) {
    add(pose.keypoints[i].z, kPixelDecimals);
    for (const float metres : pose.world[i]) add(metres, kMetreDecimals);
  }
  cells.emplace_back(pose.filled ? "1" : "0");
  return cells;
}

}  // namespace

std::vector<std::string> PoseCsv::pose_columns() const {
  std::vector<std::string> columns{"id", "score", "box_x", "box_y", "box_width", "box_height"};
  const auto add_for_each_joint = [&](std::initializer_list<const char*> endings) {
    for (const std::string& joint : skeleton_.joints) {
      for (const char* ending : endings) columns.push_back(text_cell(joint + ending, "'"));
    }
  };
  add_for_each_joint({"_x", "_y", "_score"});
  if (skeleton_.is_3d) add_for_each_joint({"_z", "_world_x", "_world_y", "_world_z"});
  columns.emplace_back("filled");
  return columns;
}

std::string PoseCsv::header() const {
  return concat("input,frame,time,", join(pose_columns(), ","), is_live_ ? ",clock,event" : "", "\n");
}

std::string PoseCsv::row(const FramePlace& place, const FrameLabel& label, std::vector<std::string> pose,
                         const char* event) const {
  const std::string seconds =
      place.position ? with_decimals(std::chrono::duration<double>(*place.position).count(), kSecondDecimals)
                     : "";
  if (is_live_) pose.insert(pose.end(), {label.time ? iso_8601(*label.time) : "", event});
  // Only a relative path can start like a formula, and it still names its file after `./`.
  return concat(text_cell(place.input, "./"), ",", place.number, ",", seconds, ",", join(pose, ","), "\n");
}

std::string PoseCsv::rows(const FramePlace& place, const FrameLabel& label, const PoseSet& set) const {
  std::string text;
  for (const Pose& pose : set.poses) text += row(place, label, cells_of(pose), "");
  return text;
}

std::string PoseCsv::event_row(const FramePlace& place, const FrameLabel& label, const char* event) const {
  return is_live_ ? row(place, label, std::vector<std::string>(pose_columns().size()), event) : "";
}

bool is_csv_header_of_a_file(const std::string& line) {
  return g_regex_match_simple(kHeaderOfAFile, line.c_str(), G_REGEX_RAW, {});
}

}  // namespace sinew::tools
