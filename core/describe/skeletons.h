#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/describe/skeleton.h"

namespace sinew {

/// Null if no built-in skeleton has that name.
std::shared_ptr<const Skeleton> find_skeleton(std::string_view name);
std::vector<std::string> skeleton_names();

/// The built-in skeleton with that many joints, or else one of numbered joints and no bones.
std::shared_ptr<const Skeleton> skeleton_with(int joint_count);
/// Likewise for a part: `hand-21`, `face-468` or `face-478`. A face's bones are the outlines of its features.
std::shared_ptr<const Skeleton> part_skeleton(int joint_count);

}  // namespace sinew
