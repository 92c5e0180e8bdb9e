#pragma once

#include <string>
#include <string_view>

#include "core/motion/formats/clip.h"

namespace sinew {

/// The clip on a Rig that has the person's own proportions, in centimetres and degrees.
std::string bvh_text(const Clip& clip, bool is_from_camera);

/// Whether Sinew wrote a file that starts like this, and not from a camera.
bool is_repeatable_bvh(std::string_view start);

}  // namespace sinew
