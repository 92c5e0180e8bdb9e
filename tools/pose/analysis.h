#pragma once

#include "tools/pose/probes.h"

namespace sinew::tools {

enum class Footage { Photo, Recording, Live };

/// A bin that turns frames upright, finds their poses and, if a picture is wanted, draws them. Its
/// `posedetect` is named `detector`, and frames that have poses but no drawing yet leave the element `found`.
Element make_analysis(const PoseOptions& options, Footage footage);

/// Throws if an option has a value that its element does not take.
void check_analysis(const PoseOptions& options);

/// Gives a time and a duration to each frame at this pad that lacks them, as those of an MJPEG stream do.
/// A muxer would drop such frames.
void complete_timestamps(GstPad* pad, Footage footage);

}  // namespace sinew::tools
