#pragma once

#include <memory>
#include <optional>

#include "core/pose/pose.h"
#include "core/runtime/backend.h"

namespace sinew::gst {

/// What `infer` must know about the frames that feed it.
struct FrameSource {
  /// The device that holds them, or null. It is one object for as long as anyone holds it.
  std::shared_ptr<SharedDevice> device;
  /// Elements use that device's queue without a lock, so no two streaming threads may run at once.
  bool needs_one_thread = false;
  /// Kernels read the frames as textures.
  bool has_textures = false;
  std::optional<Time> frame_duration;

  bool operator==(const FrameSource&) const = default;
};

}  // namespace sinew::gst
