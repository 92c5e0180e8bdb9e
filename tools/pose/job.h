#pragma once

#include <csignal>

#include "tools/pose/camera.h"
#include "tools/pose/outputs.h"
#include "tools/pose/recorder.h"
#include "tools/pose/source.h"
#include "tools/pose/stall_watch.h"
#include "tools/terminal/progress.h"

namespace sinew::tools {

/// What the inputs of one command share.
struct Batch {
  const PoseOptions& options;
  Outputs outputs;
  const volatile std::sig_atomic_t& interrupted;
};

/// One input, or one connection to it, from opening it to its summary.
class Job {
 public:
  Job(Batch& batch, const std::string& input, const std::string& title, History& history);
  ~Job();

  /// Throws on a failure, after saving what came before it. The input's own is an InputLost.
  void run();

 private:
  using Clock = std::chrono::steady_clock;

  /// False if it was interrupted.
  bool open();
  void build();
  void add_outputs(GstElement* analysis, const Source::Streams& streams);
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
  void commit_output();
  [[noreturn]] void throw_failure() const;
  void say(const std::string& text);
  void show_progress();
  void summarise() const;

  Batch& batch_;
  const PoseOptions& options_;
  std::string input_;
  History& history_;
  ProgressBar progress_;
  Source source_;
  std::shared_ptr<PoseFile> poses_;
  std::unique_ptr<PendingFile> output_;
  std::optional<Recorder> recorder_;
  Element pipeline_;
  gst::Object<GstBus> bus_;
  Element detector_;
  Element window_;
  Element file_sink_;
  /// Where the source's streams enter the rest.
  std::vector<Pad> entrances_;
  std::optional<StallWatch> stall_watch_;

  bool is_live_ = false;
  bool ended_ = false;
  bool file_is_whole_ = false;
  std::optional<Clock::time_point> winding_down_;
  /// The first of each: the input's, and any other.
  std::optional<std::string> loss_;
  std::optional<std::string> failure_;
  Clock::time_point started_;
};

}  // namespace sinew::tools
