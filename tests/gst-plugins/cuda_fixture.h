#pragma once

#include "tests/backends/cuda/support.h"
#include "tests/gst-plugins/marker_fixture.h"

namespace sinew::test {

class CudaMarkerTest : public MarkerTest {
 protected:
  /// The registry may have been made with no driver, and then lists none of nvcodec's elements.
  static void SetUpTestSuite() {
    load_cuda();
    init_gstreamer();
    ASSERT_TRUE(gst::Object<GstPlugin>(gst_plugin_load_by_name("nvcodec"))) << "GStreamer lacks nvcodec";
  }

  /// All four elements, the last of which is named `overlay`.
  std::string drawing(const std::string& backend, const std::string& convert = "") const {
    return chain(convert, "precision=fp32 slice-budget=0 backend=" + backend) +
           "poseoverlay name=overlay line-width=6 ! ";
  }

 public:
  using MarkerTest::bytes_of;
};

}  // namespace sinew::test
