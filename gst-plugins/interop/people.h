#pragma once

#include <gst/gst.h>

#include "core/pose/pose.h"

namespace sinew::gst {

/// Describes each person in GStreamer's own metas, for elements that know nothing of Sinew.
void attach_standard_metas(GstBuffer* frame, Size size, const PoseSet& set);

}  // namespace sinew::gst
