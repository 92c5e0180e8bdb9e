#pragma once

#include "tools/pose/analysis.h"

namespace sinew::tools {

/// An AVI file has no timestamps, only a rate. This keeps each frame at the muxer's pad at its own time, by
/// an empty chunk for each tick without a frame. Video that keeps to no rate gets a fine one.
void keep_times_in_avi(GstPad* muxer_pad, Footage footage, const Input& input);

}  // namespace sinew::tools
