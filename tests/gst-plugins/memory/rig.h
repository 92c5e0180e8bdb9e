#pragma once

#include "tests/gst-plugins/marker_fixture.h"

namespace sinew::test {

/// A back end, and the memory in which frames reach it. memory_test.cpp runs on each.
struct MemoryKind {
  std::string name;
  std::string backend;
  /// The elements that take frames to a device and back, each with a trailing link. With none, frames are in
  /// the pool that tensorconvert offers.
  std::string upload;
  std::string download;
  std::vector<std::string> formats;
};

const std::vector<MemoryKind>& memory_kinds();
inline void PrintTo(const MemoryKind& kind, std::ostream* out) { *out << kind.name; }

bool is_vulkan_back_end(const void* code);

/// Runs with the Vulkan validation layers and their synchronisation checks. Any message fails the test,
/// except those that GStreamer's own elements raise alone.
class ValidatedTest : public MarkerTest {
 protected:
  ValidatedTest();
  /// How many of those there have been, which shows that the layers are on.
  static int upstream_messages();

  /// The bytes of each frame that enters the element named `sink`.
  static void collect_frames(Pipeline& pipeline, std::vector<std::string>& frames) {
    pipeline.watch("sink", [&frames](GstBuffer* frame) { frames.push_back(bytes_of(frame)); });
  }
};

/// After a stop or an error, vulkanupload 1.22 lets go of the frames of a copy that is still queued, and
/// lavapipe crashes. `kept` must outlive the pipeline.
void keep_uploaded_frames(const Pipeline& pipeline, std::vector<gst::Buffer>& kept);

}  // namespace sinew::test
