#pragma once

// From what a model saw of a person to the crop that a landmark model should be given.

#include <optional>

#include "core/describe/family.h"
#include "core/pose/decoder.h"

namespace sinew {

/// What a finder's detection says about where the whole person is.
Proposal propose(const Detection& person, const Skeleton& skeleton, const Rect& picture);

/// The crop of a proposal, as the family was trained on them. It does not yet have the input's shape.
Region region_for(const Proposal& person, const Family& family);

/// BlazePose's crop: a square about the hips, turned so that the axis points up.
Region region_along(const BodyAxis& axis);

/// Where a model should look next for someone that it has seen. Empty means in the whole picture, which is no
/// way to follow one person of many, and so is avoided if the model `has_finder`.
std::optional<Region> next_region(const ModelDescription& model, const Detection& person, const Rect& picture,
                                  bool has_finder);

}  // namespace sinew
