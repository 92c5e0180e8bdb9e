#include "tools/pose/pose_file.h"

#include <fcntl.h>
#include <glib.h>

#include <iostream>

#include "core/base/error.h"

namespace sinew::tools {

PoseFile::PoseFile(std::string path, Format format, OutputPaths& paths)
    : path_(std::move(path)), format_(std::move(format)), paths_(paths) {}

void PoseFile::open(bool is_live) {
  const std::lock_guard lock(mutex_);
  // A URL may turn out to be a camera after a file has begun.
  if (is_live && pending_) pending_->set_content(PendingFile::Content::Recording);
  if (file()) return;
  is_live_ = is_live;
  if (is_stream(path_)) {
    direct_.reset(path_ == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                               : ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!direct_) give_up(g_strerror(errno));
  } else if (is_live) {
    open_recording();
  } else {
    pending_.emplace(path_, OutputKind::Poses, PendingFile::Content::Repeatable, paths_);
  }
}

void PoseFile::open_recording() {
  const std::string wanted = std::exchange(path_, paths_.claim_unused_like(path_));
  if (path_ != wanted) std::cerr << concat("sinew: ", wanted, " is kept, so the poses go to ", path_, "\n");
  direct_.reset(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (!direct_) give_up(g_strerror(errno));
  if (direct_.try_lock() && direct_.size() == 0) return;
  direct_.reset(-1);
  give_up("another process is writing it");
}

void PoseFile::write(const FramePlace& place, FrameLabel label, const PoseSet& set) {
  const std::lock_guard lock(mutex_);
  if (failure_) give_up(failure_);
  if (format_.names_inputs) label.stream = place.input;
  if (!file().append(format_.is_csv ? csv_text(place, label, set) : pose_json_line(label, set)))
    give_up(g_strerror(errno));
  has_frames_ = true;
}

std::string PoseFile::csv_text(const FramePlace& place, const FrameLabel& label, const PoseSet& set) {
  const PoseCsv csv(format_.skeleton, is_live_);
  std::string text = has_frames_ ? "" : csv.header();
  // An empty room has no rows either, so the end of an outage needs one of its own.
  if (label.camera_lost ? lost_.insert(place.input).second : lost_.erase(place.input) > 0)
    text += csv.event_row(place, label, label.camera_lost ? "camera_lost" : "camera_back");
  return text + csv.rows(place, label, set);
}

void PoseFile::finish(bool is_whole) {
  const std::lock_guard lock(mutex_);
  if (pending_ && has_frames_) pending_->commit(is_whole && !failure_);
  if (!direct_) return;
  if (!failure_ && !direct_.sync()) give_up(g_strerror(errno));
  if (is_stream(path_)) return;
  if (has_frames_) {
    std::cerr << concat("  wrote ", path_, "\n");
  } else {
    unlink(path_.c_str());
  }
}

void PoseFile::give_up(const char* reason) {
  failure_ = reason;
  fail("cannot write ", path_ == "-" ? "to standard output" : path_, ": ", reason);
}

}  // namespace sinew::tools
