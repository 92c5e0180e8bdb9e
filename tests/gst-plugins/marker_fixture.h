#pragma once

#include <gst/video/video.h>

#include <cmath>

#include "tests/support/markers.h"

namespace sinew::test {

class MarkerTest : public ::testing::Test {
 protected:
  static constexpr Size kSize{160, 120};
  static constexpr const char* kSink = "fakesink name=sink";

  MarkerTest() { init_gstreamer(); }

  /// The first three elements, named `convert`, `infer` and `parse`, with a trailing link.
  std::string chain(const std::string& convert = "", const std::string& infer = "",
                    const std::string& parse = "") const {
    return concat("tensorconvert name=convert ", convert, " ! infer name=infer model=", model_, " ", infer,
                  " ! poseparse name=parse smoothing=false ", parse, " ! ");
  }

  static std::string bytes_of(GstBuffer* buffer) {
    std::string bytes(gst_buffer_get_size(buffer), '\0');
    gst_buffer_extract(buffer, 0, bytes.data(), bytes.size());
    return bytes;
  }

  ScratchFolder folder_;
  std::string model_ = write_marker_model(folder_);
};

/// In levels. Pictures of different sizes differ by 255.
inline int largest_difference(const std::string& a, const std::string& b) {
  int largest = a.size() == b.size() && !a.empty() ? 0 : 255;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    largest = std::max(largest, std::abs(static_cast<uint8_t>(a[i]) - static_cast<uint8_t>(b[i])));
  }
  return largest;
}

/// The farthest that a joint lies from its like. Infinite unless both have the same number of people, and
/// some.
inline float largest_shift(const PoseSet& a, const PoseSet& b) {
  float largest = a.poses.size() == b.poses.size() && !a.poses.empty() ? 0 : INFINITY;
  for (size_t person = 0; person < std::min(a.poses.size(), b.poses.size()); ++person) {
    for (size_t joint = 0; joint < a.poses[person].keypoints.size(); ++joint) {
      const Keypoint& one = a.poses[person].keypoints[joint];
      const Keypoint& other = b.poses[person].keypoints[joint];
      largest = std::max(largest, std::hypot(one.x - other.x, one.y - other.y));
    }
  }
  return largest;
}

}  // namespace sinew::test
