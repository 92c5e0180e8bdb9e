#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ops/graph.h"

namespace sinew {

/// How the caller will supply one input of the model. An image input with a fixed batch above one may be
/// given one item, and the plan's outputs are then those of that item.
struct InputBinding {
  std::string name;
  /// As supplied, so [N, H, W, C] when `moved_channels_last` is set.
  Shape shape;
  /// The model takes [N, C, H, W], and the caller saves it the transpose.
  bool moved_channels_last = false;

  bool operator==(const InputBinding&) const = default;
};

struct PlanRequest {
  /// Any tensors, inner ones too. Empty means the model's own outputs.
  std::vector<std::string> outputs;
  /// Inputs with fixed shapes need no entry, and entries that pruning makes needless are ignored.
  /// A free first side is 1 unless given.
  std::vector<InputBinding> inputs;

  bool operator==(const PlanRequest&) const = default;
};

/// What is left of a model for one request: pruned, folded and fused, with every type known.
struct Plan {
  /// Its nodes are the steps, in order. Its inputs are those still needed, in the model's order. Its
  /// outputs are in the request's order and the model's layout; each is made by a step, and is there once.
  Graph graph;
  int64_t multiply_adds = 0;
  /// Null unless some shapes depend on data, as after NonMaxSuppression. Then `graph` stops there, its
  /// outputs are the inputs of this graph, and this graph's outputs are the request's. A session
  /// evaluates it on the host.
  std::shared_ptr<const Graph> tail;
};

/// Errors name the file, and the tensor or operator at fault.
Plan compile(const Graph& model, const PlanRequest& request);

/// The same steps over `items` sets of inputs joined along the first axis, on the same weights. Empty if a
/// step would mix the items.
std::optional<Plan> batch(const Plan& plan, int items);

/// The names of the model's inputs that `outputs` depend on, in the model's order.
std::vector<std::string> needed_inputs(const Graph& model, const std::vector<std::string>& outputs);

}  // namespace sinew
