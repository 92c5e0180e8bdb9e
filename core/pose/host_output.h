#pragma once

#include <string_view>

#include "core/pose/inference.h"

namespace sinew {

/// Null if it was not computed, or was left on the GPU because it was only to be shown.
inline const Tensor* host_output(const Inference& inference, std::string_view name) {
  for (const NamedTensor& output : inference.outputs) {
    if (output.name == name && output.tensor.on_host()) return &output.tensor;
  }
  return nullptr;
}

}  // namespace sinew
