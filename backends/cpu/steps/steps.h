#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/base/step.h"
#include "backends/cpu/steps/channel_views.h"

// The steps for everything but layers.

namespace sinew::cpu {

/// Each is null for a node that it cannot compute.
std::unique_ptr<Step> make_axis_step(const Target& target, const Graph& graph, const Node& node);
std::unique_ptr<Step> make_gather_step(const Target& target, const Graph& graph, const Node& node);
std::unique_ptr<Step> make_matmul_step(const Target& target, const Graph& graph, const Node& node);

/// For one or more moves of one node.
std::unique_ptr<Step> make_copy_step(const Target& target, const Graph& graph, const ChannelViews& views,
                                     std::vector<ChannelMove> moves);

/// Runs any operator by its plain definition, on one thread.
std::unique_ptr<Step> make_reference_step(const Target& target, const Graph& graph, const Node& node);

bool is_elementwise(const Graph& graph, const Node& node);
/// One pass over memory for elementwise nodes and reshapes with equally many elements. They are in order,
/// and only the last one's output is stored.
std::unique_ptr<Step> make_elementwise_step(const Target& target, const Graph& graph,
                                            const std::vector<const Node*>& nodes);

}  // namespace sinew::cpu
