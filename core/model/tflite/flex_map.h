#pragma once

#include <cstdint>
#include <span>

#include "core/ops/graph.h"

namespace sinew::tflite {

/// The numbers in a FlexBuffers map, by their keys. Empty if the bytes are no such map.
///
/// FlatBuffers' own reader trusts its input, and the version in Ubuntu 22.04 has no verifier for it.
Attributes numbers_in_flex_map(std::span<const uint8_t> bytes);

}  // namespace sinew::tflite
