#pragma once

#include "core/stream/frame_clock.h"
#include "gst-plugins/element/element.h"
#include "gst-plugins/interop/regions.h"
#include "gst-plugins/memory/frame_memory.h"

namespace sinew::gst {

/// Presents an element's buffers to cascades as Frames, following the properties of `tensorconvert`. Only
/// the streaming thread uses it.
class FrameReader {
 public:
  explicit FrameReader(Element& element) : element_(element) {}

  void observe(GstEvent* event);
  /// Call it once for each buffer, in order. The frame reads from the buffer, without holding it.
  Frame frame_of(GstBuffer* buffer);
  /// Call it when a live frame has been pushed. Until then, any wait is not the source's doing.
  void start_waiting() { clock_.start_waiting(std::chrono::steady_clock::now()); }
  /// Offers upstream the memory in which a GPU reads frames best. False if there is none to offer.
  bool propose_allocation(GstQuery* query);

 private:
  /// What is kept for each stage that reads the frames.
  struct Target {
    std::unique_ptr<gpu::TensorTarget> tensors;
    Size input_size;
    /// The kind of memory for its frames has been chosen for the present caps.
    bool has_memory = false;
  };

  void warn_of_other_regions(bool has_ended);
  Tensor read(GstBuffer* buffer, const Conversion& conversion);
  gpu::TensorTarget& with_memory(Target& target);

  Element& element_;
  FrameClock clock_;
  RegionReader regions_;
  bool is_discontinuous_ = true;
  std::optional<bool> is_live_;
  std::optional<VideoFormat> format_;
  std::unique_ptr<FrameMemory> memory_;
  bool is_on_device_ = false;
  std::map<const void*, Target> targets_;
};

}  // namespace sinew::gst
