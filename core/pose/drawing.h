#pragma once

#include "core/image/draw_list.h"
#include "core/pose/pose.h"

namespace sinew {

struct DrawStyle {
  /// Joints that score less are left out, with their bones.
  float min_keypoint_score = 0.3f;
  /// In pixels. Zero follows each person's size.
  float line_width = 0;
  bool boxes = false;
  bool masks = false;
};

/// Replaces the contents of `list`, reusing its memory. What cannot be seen in the frame is left out.
void draw_poses(const PoseSet& set, const DrawStyle& style, Size frame, DrawList& list);

}  // namespace sinew
