#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/motion/event.h"
#include "core/motion/formats/frame_record.h"
#include "tools/pose/options.h"
#include "tools/pose/paths.h"

namespace sinew::tools {

/// What the rules have made of a frame.
struct Findings {
  std::vector<RuleEvent> events;
  std::vector<RuleStatus> status;
};

/// Takes the results of one input, or of several. Any thread may call it, and each call throws if it fails.
class Writer {
 public:
  virtual ~Writer() = default;

  /// Each input, and each connection to a camera, calls it before it writes.
  void open(bool is_live) {
    const std::lock_guard lock(mutex_);
    on_open(is_live);
  }
  void write(const FrameRecord& frame, const Findings& findings) {
    const std::lock_guard lock(mutex_);
    on_frame(frame);
    on_findings(frame, findings);
  }
  /// For what the rules find once the input has ended.
  void write_last(const FrameRecord& last_frame, const Findings& findings) {
    const std::lock_guard lock(mutex_);
    on_findings(last_frame, findings);
  }
  /// Completes the output. Unless `is_whole`, it gets a name that tells and replaces no earlier result.
  void finish(bool is_whole) {
    const std::lock_guard lock(mutex_);
    on_finish(is_whole);
  }

 private:
  virtual void on_open(bool /*is_live*/) {}
  virtual void on_frame(const FrameRecord&) {}
  virtual void on_findings(const FrameRecord&, const Findings&) {}
  virtual void on_finish(bool /*is_whole*/) {}

  std::mutex mutex_;
};

/// What a writer is made from.
struct WriterSetup {
  /// A file that has been claimed, `-`, or an address.
  std::string path;
  /// Those whose frames it will get.
  std::span<const Input> inputs;
  const PoseOptions& options;
  OutputPaths& paths;
  /// Several inputs may share it, so each line says which one it is from.
  bool names_inputs = false;
};

inline FrameLabel label_of(const FrameRecord& frame, bool names_input) {
  FrameLabel label = frame.label;
  if (names_input) label.stream = frame.input;
  return label;
}

/// In the format of the options. OpenPose's JSON has a line for each frame.
std::unique_ptr<Writer> make_pose_writer(const WriterSetup& setup);
/// TRC or BVH, with a file for each person.
std::unique_ptr<Writer> make_clip_writer(const WriterSetup& setup);
/// OpenPose's JSON, with a file for each frame. The path is that which a photo would get.
std::unique_ptr<Writer> make_frame_files(const WriterSetup& setup);
std::unique_ptr<Writer> make_event_file(const WriterSetup& setup);
std::unique_ptr<Writer> make_event_publisher(const WriterSetup& setup);
std::unique_ptr<Writer> make_report_writer(const WriterSetup& setup);
std::unique_ptr<Writer> make_vmc_writer(const WriterSetup& setup);

}  // namespace sinew::tools
