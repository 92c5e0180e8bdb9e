#pragma once

#include <string>
#include <string_view>

#include "core/motion/formats/clip.h"

namespace sinew {

/// Marker trajectories for OpenSim, in metres. The markers have the names of Pose2Sim's marker sets.
std::string trc_text(const Clip& clip, bool is_from_camera);

/// Whether Sinew wrote a file that starts like this, and not from a camera.
bool is_repeatable_trc(std::string_view start);

}  // namespace sinew
