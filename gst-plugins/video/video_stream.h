#pragma once

#include <optional>

#include "gst-plugins/video/video_format.h"

namespace sinew::gst {

/// Follows the events on a sink pad, and says what they mean for each frame.
class VideoStream {
 public:
  void observe(GstEvent* event, GstPad* sink_pad);

  /// Throws if no caps have come.
  const VideoFormat& format() const;
  /// From the `image-orientation` tag, unless an element upstream has turned the picture already.
  std::optional<Orientation> orientation() const { return orientation_; }
  std::optional<Time> running_time(GstBuffer* buffer) const;
  /// The stream time: where a player would show the frame, whatever was trimmed or sought.
  std::optional<Time> position(GstBuffer* buffer) const;

 private:
  std::optional<VideoFormat> format_;
  std::optional<Orientation> orientation_;
  GstSegment segment_{};
};

/// After a flush or a new stream, nothing that was learnt from earlier frames holds.
bool starts_afresh(const GstEvent* event);

std::optional<Time> pts_of(const GstBuffer* buffer);

/// Answers an allocation query for an element that passes no frame on. A decoder then need not copy its
/// frames to get rid of their padding.
inline bool accept_any_strides(GstQuery* allocation) {
  gst_query_add_allocation_meta(allocation, GST_VIDEO_META_API_TYPE, nullptr);
  return true;
}

/// VA and V4L2 decoders export DMA-BUFs only if the allocation query offers the video meta, as nothing else
/// can describe their planes. This adds the offer for DMA-BUF caps, and is false for any others.
bool accept_dmabuf_layouts(GstQuery* allocation);

/// Asks with a latency query. No answer means that it is not.
bool upstream_is_live(GstPad* sink_pad);

}  // namespace sinew::gst
