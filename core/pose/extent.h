#pragma once

// How far a body reaches, and how much of it the picture shows.

#include "core/pose/pose.h"

namespace sinew {

/// The box round a whole person, for models that give only joints: with the top of the head, the hands, the
/// feet and the flesh round each joint. `pose` is upright and has square pixels.
Rect person_box(const Pose& pose, const Skeleton& skeleton, const Rect& picture);

/// Cuts the box to the picture. Joints outside it keep their places, which are the model's guess, and score
/// 0.
void confine(Pose& pose, const Rect& picture);

}  // namespace sinew
