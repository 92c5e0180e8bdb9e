#pragma once

#include <mutex>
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

/// What earlier connections to a camera gave, so that frames, times and ids go on from there.
struct History {
  struct Frame {
    Time pts;
    std::chrono::steady_clock::time_point seen;
  };

  uint64_t frames = 0;
  int highest_id = 0;
  std::optional<Frame> newest;
  bool was_lost = false;
};

/// Reads the poses off the frames that pass a pad, counts them and writes them down.
class Recorder {
 public:
  /// `file` may be null. A failure to write is posted as an error of the pad's element. `history` is
  /// added to from the streaming thread.
  Recorder(GstPad* pad, std::string input, PoseFile* file, bool is_live, History& history);

  /// From any thread.
  Tally tally() const;

 private:
  void record(GstBuffer* frame);
  Time shift_for(Time pts);

  GstPad* pad_;
  std::string input_;
  PoseFile* file_;
  bool is_live_;
  History& history_;
  const int earlier_ids_;
  /// From this connection's timestamps to the first's.
  std::optional<Time> shift_;
  Size size_;
  mutable std::mutex mutex_;
  Tally tally_;
};

}  // namespace sinew::tools
