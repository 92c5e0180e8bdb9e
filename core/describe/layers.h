#pragma once

// What a model's layers say about it, where its inputs and outputs say too little.

#include <optional>
#include <string_view>

#include "core/describe/description.h"

namespace sinew {

/// The first operator whose name holds `name`, or null.
const Node* find_node(const Graph& model, std::string_view name);

/// A value that is a constant, perhaps behind a change of type or shape. Empty for any other.
std::optional<Tensor> constant_value(const Graph& model, ValueId id);

/// The scale and zero point of an output that is stored as integers. Empty if the model does not state them.
std::optional<Dequantization> dequantization_of(const Graph& model, ValueId id);

/// The channels of the last convolution that a value depends on, or zero. In a head with a map or a vector
/// for each joint, that is the number of joints, which exporters often leave symbolic.
int64_t channels_before(const Graph& model, ValueId id);

/// Whether the picture is folded into more channels before the first convolution, as YOLOX's Focus does.
bool starts_with_focus(const Graph& model);

/// Whether the first convolution cuts the picture into patches, as a vision transformer's does.
bool starts_with_patches(const Graph& model);

}  // namespace sinew
