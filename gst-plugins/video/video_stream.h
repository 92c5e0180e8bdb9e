#pragma once

#include <optional>

#include "core/pose/inference.h"
#include "gst-plugins/video/video_format.h"

namespace sinew::gst {

/// For streams whose caps give no frame rate.
inline constexpr Time kUsualFrameDuration = Time(GST_SECOND) / 30;

/// Follows the events on a sink pad, and says what they mean for each frame.
class VideoStream {
 public:
  void observe(GstEvent* event);

  /// Throws if no caps have come.
  const VideoFormat& format() const;
  /// From the `image-orientation` tag.
  std::optional<Orientation> orientation() const { return orientation_; }
  std::optional<Time> running_time(GstBuffer* buffer) const;
  /// The stream time: where a player would show the frame, whatever was trimmed or sought.
  std::optional<Time> position(GstBuffer* buffer) const;

  /// Call it once for each frame, in order.
  FrameStamp stamp(GstBuffer* buffer);

 private:
  Time steady_time(GstBuffer* buffer);

  std::optional<VideoFormat> format_;
  std::optional<Orientation> orientation_;
  GstSegment segment_{};
  std::optional<Time> last_time_;
  Time correction_{0};
};

/// After a flush or a new stream, nothing that was learnt from earlier frames holds.
bool starts_afresh(const GstEvent* event);

std::optional<Time> pts_of(const GstBuffer* buffer);

/// Asks with a latency query. No answer means that it is not.
bool upstream_is_live(GstPad* sink_pad);

}  // namespace sinew::gst
