#pragma once

#include <optional>

#include "core/pose/pose_json.h"
#include "gst-plugins/element/element.h"

namespace sinew::gst {

/// Says about each frame that reaches an element what a pose file would.
class FrameLabeller {
 public:
  explicit FrameLabeller(const Element& element) : element_(element) {}

  /// Its timestamp and geometry.
  FrameLabel label(GstBuffer* frame);
  /// Also its time of day if the stream is live, and otherwise its position.
  FrameLabel timed_label(GstBuffer* frame);
  bool is_live();
  void reset();

 private:
  std::chrono::system_clock::time_point capture_time(GstBuffer* frame) const;

  const Element& element_;
  std::optional<bool> is_live_;
  /// Set while `video-direction` upstream overrules the stream's tag.
  std::optional<Orientation> chosen_orientation_;
};

}  // namespace sinew::gst
