#pragma once

#include "core/base/tensor.h"

namespace sinew {

/// What happened to the picture as a whole between two results.
struct SceneChange {
  /// It shows another scene.
  bool is_cut = false;
  /// So much is different that being in the same place does not make someone the same person.
  bool is_jolt = false;
  /// The factor by which it has suddenly become brighter, as when a light is switched on.
  float gain = 1;
};

/// Compares two RGB thumbnails of the same size.
SceneChange scene_change(const Tensor& before, const Tensor& after);

}  // namespace sinew
