#pragma once

#include "gst-plugins/memory/frame_pool.h"
#include "gst-plugins/video/video_format.h"

namespace sinew::gst {

/// Turns frames in a raw format that Sinew cannot read into one that it can, with GStreamer's converter.
class FormatConverter {
 public:
  /// The caps that can be read, and then all that can be converted.
  static std::string sink_caps();
  /// Answers a caps query on one pad of a converting element, from the peer of its `other` pad.
  static bool answer_caps(GstQuery* query, GstPad* other);
  /// Null for caps that need no conversion. Otherwise it picks a format that `src_pad` can push.
  static std::unique_ptr<FormatConverter> for_caps(GstCaps* caps, GstPad* src_pad);

  FormatConverter(const GstCaps* from, Caps to);

  GstCaps* caps() const { return caps_.get(); }
  Buffer convert(GstBuffer* frame);

 private:
  Caps caps_;
  GstVideoInfo from_;
  GstVideoInfo to_;
  std::unique_ptr<GstVideoConverter, void (*)(GstVideoConverter*)> converter_;
  FramePool frames_;
};

}  // namespace sinew::gst
