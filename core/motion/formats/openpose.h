#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/pose/pose_json.h"

namespace sinew {

/// One frame as OpenPose's `--write_json` gives it, on one line: BODY_25, 70 points of the face and 21 of
/// each hand. With `has_parts`, a face or hand that is not seen is written as zeros and not left empty, since
/// some readers only count the numbers.
std::string openpose_json(const FrameLabel& label, const PoseSet& set, bool has_parts);

/// As in `clip_000000000012_keypoints.json`. A photo has no frame number.
std::string openpose_file_name(const std::string& stem, std::optional<uint64_t> frame);

/// Whether Sinew wrote this line, and not from a camera.
bool is_repeatable_openpose(std::string_view line);

}  // namespace sinew
