#pragma once

#include <gst/gst.h>

#include <map>

#include "core/pose/inference.h"

namespace sinew::gst {

/// From GStreamer 1.26, shares the outputs that are on the host as a GstTensorMeta. A tensor goes by its id,
/// or else by its name.
void attach_standard_tensors(GstBuffer* frame, const Inference& inference,
                             const std::map<std::string, std::string>& tensor_of_id);

}  // namespace sinew::gst
