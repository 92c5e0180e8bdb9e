#pragma once

#include <memory>
#include <string>

#include "backends/gpu/frames/tensor_target.h"
#include "core/stream/frame.h"
#include "gst-plugins/links/metas.h"
#include "gst-plugins/video/video_format.h"

namespace sinew::gst {

/// A tensor that is to be seen.
struct Picture {
  Tensor tensor;
  TensorLevels levels;
  /// The one that computed it.
  std::shared_ptr<Backend> backend;
};

/// Reads, draws on and makes the frames of one stream, in the kind of memory where they lie.
class FrameMemory {
 public:
  /// The one for the caps' memory feature.
  static std::unique_ptr<FrameMemory> for_caps(GstElement* element, const GstCaps* caps);
  virtual ~FrameMemory() = default;

  /// Fills in only what the format says about the frames' device.
  virtual StreamFormat device_of(GstBuffer* /*frame*/) { return {}; }
  /// Adds the target's kind of memory to upstream's allocation query. False if these frames cannot lie there.
  virtual bool propose_allocation(GstQuery* /*query*/, const gpu::TensorTarget& /*target*/) { return false; }

  /// The tensor is on the target's device, or else on the host.
  virtual Tensor convert(GstBuffer* frame, const Conversion& conversion, gpu::TensorTarget& target) = 0;
  /// Draws in place if the frame is writable, and otherwise on a copy.
  virtual Buffer paint(Buffer frame, const DrawList& list, FrameCounters& counters) = 0;
  /// A new frame, on the same device as `origin`.
  virtual Buffer show(const Picture& picture, GstBuffer* origin, FrameCounters& counters) = 0;
};

/// The frames that can be drawn on, in every kind of memory that is installed.
std::string paintable_caps();
/// Those that can be converted.
std::string readable_caps();
/// Those that `show` makes.
std::string showable_caps();
/// The caps' memory feature if it is one of a GPU's, or else null.
const char* device_feature_of(const GstCaps* caps);
/// Any frames, for the elements that touch only metas.
inline constexpr const char* kAnyVideoCaps = "video/x-raw(ANY); video/x-bayer(ANY)";

}  // namespace sinew::gst
