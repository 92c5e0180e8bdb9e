#pragma once

#include "core/image/frame_layout.h"
#include "gst-plugins/video/video_format.h"

namespace sinew::gst {

/// From the video meta, or else the caps. Throws if the buffer is too short for it.
FrameLayout layout_of(GstBuffer* buffer, const VideoFormat& format);

/// A frame's pixels, in host memory while this lives.
class MappedFrame {
 public:
  MappedFrame(GstBuffer* buffer, const VideoFormat& format, GstMapFlags access);
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;

  const Image& image() const { return image_; }
  /// The other frame must have the same format and size.
  void copy_to(const MappedFrame& other) const;

 private:
  struct Mapping {
    ~Mapping();
    GstBuffer* buffer = nullptr;
    GstMapInfo info{};
  };

  FrameLayout layout_;
  std::array<Mapping, 3> mappings_;
  Image image_;
};

}  // namespace sinew::gst
