#pragma once

#include "gst-plugins/memory/frame_memory.h"

namespace sinew::gst {

/// A kind of GPU memory. Its module, `sinew-BACKENDMODULE.so`, implements device_frames.h.
struct DeviceKind {
  const char* feature;
  /// The API whose kernels reach it.
  const char* backend;
  const char* module;
  /// What it reads and draws on, and the four-byte RGB formats that it can make, or null.
  const char* formats;
  const char* shown_formats;
  /// Any more fields of its caps, each after a comma.
  const char* fields = "";
};

/// Frames that stay on a GPU, whichever back end infers on them.
std::unique_ptr<FrameMemory> make_device_memory(const DeviceKind& kind, GstElement* element,
                                                const GstCaps* caps);

}  // namespace sinew::gst
