#pragma once

#include <gst/video/video.h>

#include "backends/gpu/device.h"
#include "core/pose/selector.h"
#include "gst-plugins/element/element.h"

namespace sinew::gst {

/// The properties of one `tensorconvert`, laid over what the model expects. Any thread may call it.
class ConvertSettings {
 public:
  explicit ConvertSettings(const Element& element) : element_(element) {}

  static std::vector<const PropertySpec*> properties();

  /// Each of these is empty where the property leaves it open.
  std::string input() const;
  std::optional<Orientation> orientation() const;
  std::optional<gpu::Memory> memory() const;
  /// The frame's regions of interest of `roi-type`, upright.
  std::optional<std::vector<Region>> boxes_in(GstBuffer* frame, const FrameGeometry& geometry) const;

  SelectorOptions selection_for(const ImageInput& input) const;
  Sampling sampling_for(const ImageInput& input) const;

 private:
  const Element& element_;
};

}  // namespace sinew::gst
