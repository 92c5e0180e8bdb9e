#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "core/base/tensor.h"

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

/// For messages about a type that Sinew lacks.
inline std::string onnx_element_name(int64_t number) {
  if (number == 8) return "string";
  if (number == 14 || number == 15) return "complex";
  if (number == 16) return "bfloat16";
  if ((number >= 17 && number <= 20) || number == 24) return "float8";
  if (number >= 21 && number <= 23) return "4-bit";
  if (number == 25 || number == 26) return "2-bit";
  return concat("type ", number);
}

}  // namespace sinew
