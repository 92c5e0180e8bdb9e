#pragma once

#include <gst/video/video.h>

#include <optional>
#include <string>

#include "core/image/image.h"
#include "core/pose/pose.h"

namespace sinew::gst {

/// What caps say about their frames, in core's terms.
struct VideoFormat {
  /// Bayer frames are described as GRAY8 here.
  GstVideoInfo info;
  PixelFormat pixels;
  Colorimetry colorimetry;

  /// Throws if the caps do not describe frames, or these are over the limit.
  static VideoFormat from_caps(const GstCaps* caps);

  /// With a crop meta, this is larger than the caps say.
  Size stored_size(GstBuffer* buffer) const;
  /// The part of the buffer that is picture, with no orientation applied.
  FrameGeometry geometry_of(GstBuffer* buffer) const;
  std::optional<Time> frame_duration() const;
};

/// A caps list of the `drm-format` values that `from_caps` takes. GStreamer 1.24 and later describe DMA-BUFs
/// so.
std::string linear_drm_formats();

/// The caps of a CAPS event, or null for any other.
GstCaps* caps_in(GstEvent* event);

}  // namespace sinew::gst
