#pragma once

#include "core/stream/frame_clock.h"
#include "core/stream/stage.h"
#include "gst-plugins/video/video_stream.h"

namespace sinew::gst {

/// Decodes and tracks the tensors that another inference element, such as onnxinference, has put on the
/// frames. Such an element gives its model each whole frame, as it is stored.
class ForeignParser {
 public:
  /// The model is read for what its tensors mean, and is never run.
  explicit ForeignParser(std::string model);

  const std::string& model() const { return name_; }
  /// The people in this frame, for the tracker with this number.
  Result parse(GstBuffer* frame, const VideoStream& stream, int tracker, ParserOptions options);

 private:
  std::vector<NamedTensor> read(GstBuffer* frame, bool masks) const;

  static inline std::atomic<uint64_t> epochs_ = 0;

  std::string name_;
  LoadedModel model_;
  PoseParser parser_;
  FrameClock clock_;
  uint64_t sequence_ = 0;
  const uint64_t epoch_ = ++epochs_;
};

}  // namespace sinew::gst
