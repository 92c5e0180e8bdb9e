#pragma once

// Angles, zones and counts as figures. Each function adds to the list, and writes so that the text is upright
// when the picture is.

#include <span>
#include <string>

#include "core/motion/event.h"

namespace sinew {

/// An arc and a number for each of the named angles that is seen. With no names, those of elbows, hips and
/// knees, or all that a skeleton without those has.
void draw_angles(const PoseSet& set, std::span<const std::string> names, const FrameGeometry& geometry,
                 DrawList& list);

/// Zones and lines with their counts, and each person's repetitions and falls. `to_frame` maps the rules'
/// fractions to stored pixels.
void draw_rules(std::span<const RuleStatus> rules, const Affine& to_frame, const PoseSet& set,
                const FrameGeometry& geometry, DrawList& list);

}  // namespace sinew
