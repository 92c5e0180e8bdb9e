#pragma once

#include "tests/backends/cuda/support.h"
#include "tests/gst-plugins/faults/frame_store.h"
#include "tests/gst-plugins/marker_fixture.h"

namespace sinew::test {

/// A back end, and the memory in which frames reach it.
struct Platform {
  std::string name;
  std::string backend;
  /// Null for system memory, which is the pool that tensorconvert offers as soon as there is one.
  std::unique_ptr<FrameStore> (*open_store)() = nullptr;

  bool is_cpu() const { return backend == "cpu"; }
};

const std::vector<Platform>& platforms();
inline void PrintTo(const Platform& platform, std::ostream* out) { *out << platform.name; }

/// In its pipelines, the element `testupload` puts each frame in the platform's memory. The original stays
/// in use for as long as the copy does.
class PlatformTest : public WithStandIn<MarkerTest>, public ::testing::WithParamInterface<Platform> {
 protected:
  static void SetUpTestSuite();
  PlatformTest();
  /// Closes the frames' device first.
  void open_store();

  /// `testupload` and the first three elements, on the platform's back end.
  std::string upload_and_chain(const std::string& infer = "", const std::string& parse = "") const {
    return "testupload ! " +
           chain("memory=mapped", concat("precision=fp32 backend=", platform_.backend, " ", infer), parse);
  }

  const Platform& platform_ = GetParam();
  std::unique_ptr<FrameStore> store_;
};

}  // namespace sinew::test
