#pragma once

#include <gst/video/video.h>

#include "core/image/geometry.h"
#include "gst-plugins/base/handles.h"

namespace sinew::gst {

/// Frames of our own in system memory, with the default strides. It grows rather than blocks.
class FramePool {
 public:
  ~FramePool() { close(); }
  Buffer take(GstVideoFormat format, Size size);

 private:
  void close();

  Object<GstBufferPool> pool_;
  GstVideoFormat format_ = GST_VIDEO_FORMAT_UNKNOWN;
  Size size_;
};

/// Tells upstream, in its allocation query, that this many more of its frames will be held. False if the
/// query has no pool and its caps give no frame size.
bool reserve_frames(GstQuery* allocation, guint count);

/// False for a decoder's reference frames and behind a tee, where others still look at the pixels.
bool can_draw_in_place(GstBuffer* frame);

/// Timestamps, flags, and the metas that describe the picture.
void copy_frame_details(GstBuffer* from, GstBuffer* to);

}  // namespace sinew::gst
