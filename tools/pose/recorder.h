#pragma once

#include <mutex>
#include <set>
#include <string>

#include "tools/pose/launch.h"
#include "tools/pose/pose_file.h"

namespace sinew::tools {

struct Tally {
  uint64_t frames = 0;
  uint64_t frames_with_people = 0;
  size_t most_people = 0;
  /// Of the newest frame.
  size_t people = 0;
  std::optional<Time> position;
};

/// Reads the poses off the frames that pass a pad, counts them and writes them down.
class Recorder {
 public:
  /// `file` may be null. A failure to write is posted as an error of the pad's element.
  Recorder(GstPad* pad, std::string input, PoseFile* file, bool is_live);

  /// From any thread.
  Tally tally() const;

 private:
  void record(GstBuffer* frame);

  GstPad* pad_;
  std::string input_;
  PoseFile* file_;
  bool is_live_;
  Size size_;
  mutable std::mutex mutex_;
  Tally tally_;
};

}  // namespace sinew::tools
