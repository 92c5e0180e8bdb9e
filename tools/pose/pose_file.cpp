#include "tools/pose/pose_file.h"

#include <glib.h>
#include <unistd.h>

#include <utility>

#include "core/base/error.h"
#include "tools/report.h"

namespace sinew::tools {
namespace {

constexpr int kPixelDecimals = 2;
constexpr int kScoreDecimals = 4;
constexpr int kMetreDecimals = 4;
constexpr int kSecondDecimals = 6;

std::string csv_text(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  g_autoptr(GString) escaped = g_string_new(text.c_str());
  g_string_replace(escaped, "\"", "\"\"", 0);
  return concat('"', escaped->str, '"');
}

std::string csv_header(const Skeleton& skeleton, bool is_3d) {
  std::string header = "input,frame,time,id,score,box_x,box_y,box_width,box_height";
  for (const std::string& joint : skeleton.joints) {
    for (const char* column : {"_x", "_y", "_score"}) header += "," + csv_text(joint + column);
  }
  for (const std::string& joint : is_3d ? skeleton.joints : std::vector<std::string>()) {
    for (const char* column : {"_z", "_world_x", "_world_y", "_world_z"})
      header += "," + csv_text(joint + column);
  }
  return header + "\n";
}

std::string csv_cells(const Pose& pose) {
  std::string cells = std::to_string(pose.id);
  const auto add = [&](float value, int decimals) { cells += "," + with_decimals(value, decimals); };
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
  return cells;
}

}  // namespace

PoseFile::PoseFile(std::string path, const std::string& format, bool many_inputs)
    : path_(std::move(path)), is_csv_(format == "csv"), many_inputs_(many_inputs) {}

PoseFile::~PoseFile() {
  if (file_ && skeleton_ && !has_header_) std::fputs(csv_header(*skeleton_, false).c_str(), file_.get());
}

void PoseFile::write(const FramePlace& place, FrameLabel label, const PoseSet& set) {
  if (!file_) file_.reset(path_ == "-" ? fdopen(dup(STDOUT_FILENO), "w") : std::fopen(path_.c_str(), "we"));
  if (many_inputs_) label.stream = place.input;
  const std::string text = is_csv_ ? csv_rows(place, set) : pose_json_line(label, set);
  if (!file_ || std::fputs(text.c_str(), file_.get()) == EOF || std::fflush(file_.get()) != 0)
    fail("cannot write ", path_ == "-" ? "to standard output" : path_, ": ", g_strerror(errno));
}

std::string PoseFile::csv_rows(const FramePlace& place, const PoseSet& set) {
  if (set.skeleton) skeleton_ = set.skeleton;
  if (set.poses.empty()) return "";
  // Only a person shows whether the model is 3D.
  std::string rows =
      std::exchange(has_header_, true) ? "" : csv_header(*skeleton_, !set.poses.front().world.empty());
  const std::string seconds =
      place.position ? with_decimals(std::chrono::duration<double>(*place.position).count(), kSecondDecimals)
                     : "";
  for (const Pose& pose : set.poses)
    rows += concat(csv_text(place.input), ",", place.number, ",", seconds, ",", csv_cells(pose), "\n");
  return rows;
}

}  // namespace sinew::tools
