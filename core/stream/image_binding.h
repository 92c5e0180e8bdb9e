#pragma once

#include "core/compile/plan.h"
#include "core/describe/description.h"

// How converted frames are given to a plan: always with channels last, whatever the model's own layout.

namespace sinew {

/// Null if the model has no image input of that name.
inline const ImageInput* image_input(const ModelDescription& model, const std::string& name) {
  for (const ImageInput& input : model.image_inputs) {
    if (input.name == name) return &input;
  }
  return nullptr;
}

inline TensorType converted_type(const ImageInput& input, Size size, size_t crops = 1) {
  return {input.dtype, {static_cast<int64_t>(crops), size.height, size.width, input.channels}};
}

inline InputBinding converted_binding(const ImageInput& input, Size size) {
  return {input.name, converted_type(input, size).shape, input.channels_first};
}

}  // namespace sinew
