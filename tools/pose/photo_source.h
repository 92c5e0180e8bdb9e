#pragma once

#include "tools/pose/photo_file.h"

// Elements that bring into a pipeline what was decoded outside it.

namespace sinew::tools {

Element make_still_source(GstCaps* caps, gst::Buffer frame);
/// A seek takes it back to the start.
Element make_animation_source(PhotoFile animation);

}  // namespace sinew::tools
