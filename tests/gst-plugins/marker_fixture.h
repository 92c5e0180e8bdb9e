#pragma once

#include <gst/video/video.h>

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

}  // namespace sinew::test
