#pragma once

#include "tools/pose/launch.h"

namespace sinew::tools {

/// A bin that takes raw sound with any channels, and encodes it with this gst-launch description. 5.1 stays
/// if the encoder can take it, and other surround sound becomes stereo.
Element make_sound_encoder(const std::string& encoder);

}  // namespace sinew::tools
