#pragma once

#include "gst-plugins/video/video_format.h"

namespace sinew::gst {

/// Where a frame's planes lie in its buffer, from the video meta or else the caps.
struct FrameLayout {
  Size size;
  int planes = 1;
  std::array<size_t, 3> offsets{};
  std::array<int, 3> strides{};
  /// The bytes of a row that hold pixels, and the number of rows.
  std::array<Size, 3> extents{};

  /// From a plane's first sample to the end of its last.
  size_t bytes_of(int plane) const {
    return static_cast<size_t>(strides[plane]) * (extents[plane].height - 1) + extents[plane].width;
  }

  /// Throws if the buffer is too short for it.
  static FrameLayout of(GstBuffer* buffer, const VideoFormat& format);
};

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
