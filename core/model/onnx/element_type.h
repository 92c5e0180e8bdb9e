#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "core/model/tensor.h"

namespace sinew {

/// ONNX's numbers for the element types, in the order of DType. Cast's attribute `to` holds one.
inline constexpr std::array<int64_t, 12> kOnnxElementTypes{1, 10, 11, 3, 2, 5, 4, 6, 12, 7, 13, 9};

constexpr int64_t onnx_element_type(DType dtype) { return kOnnxElementTypes[static_cast<int>(dtype)]; }

/// Empty for a type that Sinew lacks.
constexpr std::optional<DType> dtype_from_onnx(int64_t number) {
  const auto found = std::find(kOnnxElementTypes.begin(), kOnnxElementTypes.end(), number);
  if (found == kOnnxElementTypes.end()) return std::nullopt;
  return static_cast<DType>(found - kOnnxElementTypes.begin());
}

}  // namespace sinew
