#pragma once

#include <mutex>

#include "tools/pose/analysis.h"
#include "tools/pose/input.h"

namespace sinew::tools {

/// Finds the poses in one photo after another. Its pipeline lives on in between, so that the models are
/// loaded once.
class PhotoDetector {
 public:
  explicit PhotoDetector(const PoseOptions& options) : options_(options) {}
  ~PhotoDetector() { stop(); }

  /// The photo with its poses on it, as if no other had come before. Null after an interruption. Any thread
  /// may ask.
  gst::Buffer detect(const Input& input, GstCaps* caps, gst::Buffer photo);

 private:
  void start();
  void stop();
  /// False if it was interrupted.
  bool wait_for_result(const Input& input);

  const PoseOptions& options_;
  std::mutex mutex_;
  Element pipeline_;
  /// Where photos enter the pipeline.
  Pad feed_;
  gst::Buffer result_;
};

}  // namespace sinew::tools
