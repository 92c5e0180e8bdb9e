#pragma once

#include "core/pose/inference.h"
#include "core/pose/pose_json.h"

namespace sinew {

struct TensorJsonOptions {
  /// Empty means all that are on the host.
  std::vector<std::string> tensors;
  /// Write this many best classes instead of all values. Negative means five if the model has labels.
  int top = -1;
  /// From the pixels of the frame that was inferred to those of the frame that the line is about.
  Affine to_frame;
};

/// One line of JSON with a model's raw outputs, and its newline. `inference` is null until there is a result.
std::string tensor_json_line(const FrameLabel& frame, const Inference* inference,
                             const TensorJsonOptions& options);

}  // namespace sinew
