#pragma once

#include <atomic>

#include "tools/pose/camera.h"
#include "tools/pose/look_ahead.h"
#include "tools/pose/outputs.h"
#include "tools/pose/photo_detector.h"
#include "tools/pose/recorder.h"
#include "tools/pose/source.h"
#include "tools/pose/stall_watch.h"
#include "tools/terminal/progress.h"

namespace sinew::tools {

/// What the inputs of one command share.
struct Batch {
  const PoseOptions& options;
  Outputs outputs;
  PhotoDetector photos{options};
  /// How many inputs are being read. They cannot share the terminal's last line.
  std::atomic<int> running = 0;
};

/// What the connections to one input share.
struct Task {
  const Input& input;
  /// For the progress bar.
  std::string title;
  /// A URL may turn out to be live once it is open.
  std::atomic<bool> is_live;
  Recorder recorder;
  bool was_lost = false;
};

/// One input, or one connection to it, from opening it to its summary.
class Job {
 public:
  Job(Batch& batch, Task& task);
  ~Job();

  /// Throws on a failure, after saving what came before it. The input's own is an InputLost. For a file whose
  /// results are written, being stopped is a failure too.
  void run();

 private:
  using Clock = std::chrono::steady_clock;

  /// Each is false if it was interrupted.
  bool open();
  bool wait_for_streams();
  bool open_photo(const std::string& file);
  void build();
  void look_ahead_in(GstElement* analysis);
  void add_outputs(GstElement* analysis, const MediaSource::Streams& streams);
  void attach(GstPad* from, GstPad* to);
  void discard(GstPad* stream);
  void play();
  void watch_for_stalls();
  /// Waits a moment for a message, and acts on it.
  void listen();
  void note_error(GstMessage* message);
  void note_loss(const std::string& reason);
  void salvage();
  /// Ends the streams early, in such a way that files are finished properly.
  void wind_down();
  void finish();
  void commit_output(bool is_whole);
  /// A part of a result is no success, but a camera has no whole, and a window no result.
  bool is_spoiled_by_stopping() const;
  /// For the end of a message.
  std::string how_much_was_read() const;
  [[noreturn]] void throw_failure() const;
  void say(const std::string& text);
  void show_progress();
  void summarise(bool is_stopped, const std::string& backend) const;

  Batch& batch_;
  const PoseOptions& options_;
  Task& task_;
  Recorder& recorder_;
  ProgressBar progress_;
  Element pipeline_;
  MediaSource source_;
  std::unique_ptr<PendingFile> output_;
  Element detector_;
  Element window_;
  Element file_sink_;
  /// Where the source's streams enter the rest.
  std::vector<Pad> entrances_;
  std::optional<StallWatch> stall_watch_;
  std::optional<LookAhead> look_ahead_;

  Footage footage_ = Footage::Recording;
  /// PhotoDetector has found the poses before the pipeline starts.
  bool has_poses_already_ = false;
  bool ended_ = false;
  /// The end of the stream has reached every sink, so the output can be played.
  bool is_drained_ = false;
  std::optional<Clock::time_point> winding_down_;
  /// The first of each: the input's, and any other.
  std::optional<std::string> loss_;
  std::optional<std::string> failure_;
  Clock::time_point started_;
};

}  // namespace sinew::tools
