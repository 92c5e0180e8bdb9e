#pragma once

#include <span>

#include "core/pose/parser.h"
#include "core/pose/parts/part_track.h"

namespace sinew {

/// As PartTracker::add_parts. The measurements get the parts as the models found them in this frame.
void add_tracked_parts(PoseSet& people, std::span<const PartTrack> tracks, const FrameStamp& frame,
                       const ParserOptions& options);

}  // namespace sinew
