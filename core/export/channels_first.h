#pragma once

#include <string_view>

#include "core/ops/graph.h"

namespace sinew {

/// Leads the name of an operator that is in ONNX's layout, so that no pass takes it for Sinew's own.
inline constexpr std::string_view kChannelsFirst = "channels-first ";

/// Whether Sinew has the node's operator channels-last, and ONNX has it channels-first.
bool is_channels_last(const Node& node);

/// Brings those nodes to ONNX's layout, with as few transposes between them as it can. The graph's inputs and
/// outputs keep their layout, but an output may lose its name. Every value must have its type.
void move_channels_first(Graph& graph);

}  // namespace sinew
