#pragma once

#include "backends/gpu/backend.h"
#include "backends/gpu/frames/device_image.h"
#include "core/image/grid.h"
#include "core/stream/frame.h"
#include "gst-plugins/base/handles.h"
#include "gst-plugins/video/video_format.h"

// All that a kind of GPU memory must supply. Each is a module, so that the plugin needs none of their
// libraries. A module knows no kernel, and calls nothing of the plugin's but what is virtual or inline.

namespace sinew::gst {

/// One element's access to the frames of one stream. Only its streaming thread calls it. Each `backend` is
/// one for which `is_on` holds.
class DeviceFrames {
 public:
  virtual ~DeviceFrames() = default;

  /// Fills in only what the format says about the frames' device.
  virtual StreamFormat device() const = 0;
  /// Whether the device's kernels can reach the frames.
  virtual bool is_on(const gpu::Device& device) const = 0;
  /// For memory that no back end reaches: a device that runs the frame kernels on it.
  virtual std::shared_ptr<gpu::Device> own_device() const { return nullptr; }
  /// False if no kernel can run on the frames. The CPU then maps them, and never calls `read` or `write`.
  virtual bool has_kernels() const { return true; }
  /// False for a frame that must be copied to be drawn on, even if nobody else holds it.
  virtual bool can_write(GstBuffer* /*frame*/) const { return true; }

  /// A frame from a pool of our own, which grows rather than blocks.
  virtual Buffer allocate(Size size) = 0;
  /// The handover must keep the frame from being rewritten until the kernel has read it.
  virtual gpu::DeviceFrame read(GstBuffer* frame, Size size, gpu::Backend& backend) = 0;
  /// Planes in buffers, of which a kernel changes at most `part`. They start with the pixels of `from`, which
  /// may be `to` itself, or null if the kernel writes every pixel. All of the result ends up in `to`.
  virtual gpu::DeviceFrame write(GstBuffer* from, GstBuffer* to, Size size, const PixelBox& part,
                                 gpu::Backend& backend) = 0;
};

struct FramesRequest {
  /// For context queries.
  GstElement* element;
  /// Those of the frames that are to be read, written and allocated.
  GstCaps* caps;
  const VideoFormat& format;
  /// The first frame to reach the element, which tells the device.
  GstBuffer* first_frame;
};

}  // namespace sinew::gst

/// The one symbol that such a module exports. The caller owns the result.
extern "C" [[gnu::visibility("default")]] sinew::gst::DeviceFrames* sinew_open_frames(
    const sinew::gst::FramesRequest& request);
