#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "tools/pose/pending_file.h"
#include "tools/pose/pose_csv.h"

namespace sinew::tools {

/// Poses as JSON lines or CSV, from any thread. It holds only whole frames, also when the disk fills.
///
/// The poses of a video or photo go to a draft. A camera's go straight to a new file, where they can be read
/// as they come and outlast a power cut.
class PoseFile {
 public:
  struct Format {
    bool is_csv = false;
    Skeleton skeleton;
    /// Each JSON line names its input as its `stream`.
    bool names_inputs = false;
  };

  /// The path `-` is standard output.
  PoseFile(std::string path, Format format, OutputPaths& paths);

  const std::string& path() const { return path_; }
  /// Each input calls it before it writes. Throws if the file cannot be made.
  void open(bool is_live);
  /// Throws if the file cannot be written.
  void write(const FramePlace& place, FrameLabel label, const PoseSet& set);
  /// Puts the file on the disk, under its name. Throws if that fails. A file without a frame is not kept.
  void finish(bool is_whole);

 private:
  void open_recording();
  std::string csv_text(const FramePlace& place, const FrameLabel& label, const PoseSet& set);
  const Descriptor& file() const { return pending_ ? pending_->file() : direct_; }
  [[noreturn]] void give_up(const char* reason);

  std::string path_;
  Format format_;
  OutputPaths& paths_;
  std::mutex mutex_;
  std::optional<PendingFile> pending_;
  Descriptor direct_;
  bool is_live_ = false;
  bool has_frames_ = false;
  /// The inputs whose cameras are lost at present.
  std::set<std::string> lost_;
  /// Once a frame is missing, no more are written.
  const char* failure_ = nullptr;
};

}  // namespace sinew::tools
