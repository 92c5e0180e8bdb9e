#pragma once

#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/motion/rules.h"
#include "tools/pose/analysis.h"
#include "tools/pose/writer.h"

namespace sinew::tools {

/// Of one connection to an input.
struct Tally {
  uint64_t frames = 0;
  uint64_t frames_with_people = 0;
  size_t most_people = 0;
  /// Of the newest frame.
  size_t people = 0;
  std::optional<Time> position;

  /// As in `people in 40, at most 2 at once`.
  std::string summary() const;
};

/// Takes an input's poses, counts them, applies the rules and hands all that to the writers. It outlasts a
/// connection to a camera, so that frames, times, ids and the rules' counts go on in the next.
class Recorder {
 public:
  Recorder(const Input& input, const PoseOptions& options);

  void start_connection();
  void write_to(std::vector<Writer*> writers);
  /// The connection's frames pass this pad, and all have timestamps. A failure to write is posted as an error
  /// of the pad's element.
  void listen_at(GstPad* pad, Footage footage, bool is_live);

  // These throw if writing fails.
  /// Takes the next line of a pose file.
  void record_saved(FrameLabel label, PoseSet set, bool is_photo);
  /// Writes down that the camera is lost, once until frames come again.
  void record_loss();
  /// The input has ended.
  void finish();

  /// From any thread.
  Tally tally() const;

 private:
  using Clock = std::chrono::steady_clock;

  void record(GstPad* pad, GstBuffer* buffer);
  /// From this connection's timestamps to the first's.
  Time shift_for(Time pts);
  /// Takes `frame_` as the next frame. `position` is its time within the connection.
  void advance(std::optional<Time> position);
  std::exception_ptr try_to_write(FrameRecord& frame);
  void write(FrameRecord& frame);

  /// Held while writing, which may take long, so the tally has a mutex of its own.
  std::mutex mutex_;
  bool measures_angles_;
  Monitor monitor_;
  std::vector<Writer*> writers_;
  bool is_live_ = false;
  bool is_lost_ = false;
  int highest_id_ = 0;
  int earlier_ids_ = 0;
  std::optional<Time> shift_;
  /// The newest frame, except that the number is the next one's.
  FrameRecord frame_;
  Clock::time_point seen_;

  mutable std::mutex tally_mutex_;
  Tally tally_;
};

}  // namespace sinew::tools
