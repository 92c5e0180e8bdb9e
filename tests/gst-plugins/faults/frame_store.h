#pragma once

#include <gst/video/video.h>

#include <functional>
#include <string>

#include "gst-plugins/base/handles.h"

namespace sinew::test {

/// Makes and reads frames in one kind of memory, as a camera and a display would: from the host, and with no
/// help from Sinew or from GStreamer's upload elements. This one is for system memory.
class FrameStore {
 public:
  /// What `store` puts between the rows.
  static constexpr char kPadding = '\xee';

  struct Content {
    /// The rows of all planes, with no gaps.
    std::string pixels;
    std::string padding;
  };

  virtual ~FrameStore() = default;
  virtual const char* feature() const { return GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY; }

  /// A copy of the pixels, as large as the frame's video meta says. In system memory it keeps their strides,
  /// and comes from the `offered` allocator.
  gst::Buffer store(GstBuffer* frame, GstVideoInfo info, GstAllocator* offered);
  /// The frame must have a video meta.
  Content read(GstBuffer* frame);

 protected:
  using PlaneVisitor = std::function<void(guint plane, uint8_t* rows, size_t stride)>;

  virtual gst::Buffer allocate(GstVideoInfo& info, GstAllocator* offered);
  virtual void visit_planes(GstBuffer* frame, GstVideoInfo& info, GstMapFlags access,
                            const PlaneVisitor& visit);
};

std::unique_ptr<FrameStore> vulkan_image_store();
std::unique_ptr<FrameStore> cuda_memory_store();
std::unique_ptr<FrameStore> nvmm_store();

}  // namespace sinew::test
