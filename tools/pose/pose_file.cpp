#include "tools/pose/pose_file.h"

#include <fcntl.h>
#include <glib.h>

#include <tuple>
#include <utility>

#include "core/base/error.h"
#include "tools/terminal/report.h"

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

void PoseFile::write(const FramePlace& place, FrameLabel label, const PoseSet& set) {
  if (failure_) give_up(failure_);
  if (!file_) create();
  if (many_inputs_) label.stream = place.input;
  append(is_csv_ ? csv_rows(place, set) : pose_json_line(label, set));
}

void PoseFile::finish() {
  if (!file_ || failure_) return;
  if (skeleton_ && !std::exchange(has_header_, true)) append(csv_header(*skeleton_, false));
  if (!file_.sync()) give_up(g_strerror(errno));
}

void PoseFile::create() {
  const bool is_ours = path_ != "-";
  file_.reset(is_ours ? open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)
                      : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  if (!file_) give_up(g_strerror(errno));
  if (!is_ours || !file_.is_regular()) return;
  if (!file_.try_lock()) give_up("another process is writing it");
  if (ftruncate(file_.get(), 0) != 0) give_up(g_strerror(errno));
}

void PoseFile::append(std::string_view text) {
  for (size_t done = 0; done < text.size();) {
    const ssize_t count = ::write(file_.get(), text.data() + done, text.size() - done);
    if (count >= 0) {
      done += count;
    } else if (errno != EINTR) {
      const char* reason = g_strerror(errno);
      // Half a row of CSV would read as a row with other numbers.
      if (file_.is_regular() && lseek(file_.get(), 0, SEEK_CUR) == file_.size())
        std::ignore = ftruncate(file_.get(), lseek(file_.get(), -static_cast<off_t>(done), SEEK_CUR));
      give_up(reason);
    }
  }
}

void PoseFile::give_up(const char* reason) {
  failure_ = reason;
  fail("cannot write ", path_ == "-" ? "to standard output" : path_, ": ", reason);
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
