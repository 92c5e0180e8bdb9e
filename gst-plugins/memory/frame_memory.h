#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/image/convert.h"
#include "core/image/draw_list.h"
#include "core/runtime/backend.h"
#include "gst-plugins/links/metas.h"
#include "gst-plugins/video/video_format.h"

namespace sinew::gst {

/// One frame's way into one input tensor.
struct Conversion {
  Rect visible;
  std::span<const Affine> tensor_to_stored;
  Sampling sampling;
  /// From `backend`'s memory.
  Tensor tensor;
  std::shared_ptr<Backend> backend;
};

/// Reads and draws on the frames of one stream, in the kind of memory where they lie.
class FrameMemory {
 public:
  /// The one for the caps' memory feature.
  static std::unique_ptr<FrameMemory> for_caps(GstElement* element, const GstCaps* caps);
  virtual ~FrameMemory() = default;

  virtual void convert(GstBuffer* frame, const Conversion& conversion, FrameCounters& counters) = 0;
  /// Draws in place if the frame is writable, and otherwise on a copy.
  virtual Buffer paint(Buffer frame, const DrawList& list, FrameCounters& counters) = 0;
};

/// The frames that can be drawn on, in every kind of memory.
std::string paintable_caps();
/// Those that can be converted.
std::string readable_caps();
/// Any frames, for the elements that touch only metas.
inline constexpr const char* kAnyVideoCaps = "video/x-raw(ANY); video/x-bayer(ANY)";

}  // namespace sinew::gst
