#pragma once

#include <mutex>
#include <string>

#include "tools/pose/pose_file.h"
#include "tools/pose/probes.h"

namespace sinew::tools {

/// Of one connection to an input.
struct Tally {
  uint64_t frames = 0;
  uint64_t frames_with_people = 0;
  size_t most_people = 0;
  /// Of the newest frame.
  size_t people = 0;
  std::optional<Time> position;
};

/// Reads the poses off an input's frames, counts them and writes them down. It outlasts a connection to a
/// camera, so that frames, times and ids go on in the next.
class Recorder {
 public:
  explicit Recorder(std::string input) { place_.input = std::move(input); }

  void start_connection();
  /// The connection's frames pass this pad, and all have timestamps. `file` may be null. A failure to write
  /// is posted as an error of the pad's element.
  void listen_at(GstPad* pad, PoseFile* file, bool is_live);
  /// Writes down that the camera is lost, once until frames come again. Throws if that fails.
  void record_loss(PoseFile* file);

  /// From any thread.
  Tally tally() const;

 private:
  using Clock = std::chrono::steady_clock;

  void record(GstPad* pad, GstBuffer* frame);
  /// From this connection's timestamps to the first's.
  Time shift_for(Time pts);

  /// Held while writing, which may take long, so the tally has a mutex of its own.
  std::mutex mutex_;
  PoseFile* file_ = nullptr;
  bool is_live_ = false;
  bool is_lost_ = false;
  int highest_id_ = 0;
  int earlier_ids_ = 0;
  std::optional<Time> shift_;
  /// Of the newest frame, except that the number is the next one's.
  FramePlace place_;
  FrameLabel label_;
  Clock::time_point seen_;

  mutable std::mutex tally_mutex_;
  Tally tally_;
};

}  // namespace sinew::tools
