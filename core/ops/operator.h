#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "core/ops/cost.h"
#include "core/ops/graph.h"
#include "core/ops/traits.h"

// Sinew's operators are ONNX's, by name, inputs and attributes, as the newest opset has them. The
// readers bring everything else to that form. The differences:
//
// - Conv, ConvTranspose, MaxPool, AveragePool, DepthToSpace and SpaceToDepth are two-dimensional and
//   channels-last: [N, H, W, C]. Weights are [out, height, width, in / group] for both convolutions.
//   A global pool is a ReduceMean or ReduceMax.
// - Conv and ConvTranspose take a residual as a fourth input, and an epilogue (core/ops/epilogue.h).
// - FloorDiv and SquaredDifference exist, and broadcast like Sub.
// - If has no subgraphs. Its inputs are a constant condition, the results of one branch, and those of
//   the other (see `taken_inputs`).
// - ArgMax, ArgMin and TopK give int64, so a reader adds a Cast where its format wants int32.

namespace sinew {

/// Runs one node on host tensors, which match the node's inputs and outputs by position; those left out
/// are empty. It allocates nothing, and is called by one thread at a time.
using Kernel = std::function<void(std::span<const Tensor> inputs, std::span<const Tensor> outputs)>;

/// Thrown by shape inference when a result's shape depends on numbers that are not constant.
class DataDependentShape : public Error {
 public:
  using Error::Error;
};

namespace operators {
struct Definition;
}  // namespace operators

struct Survey {
  /// Of all the operator's outputs, also those that the node leaves out.
  std::vector<TensorType> outputs;
  /// Its memory is what the kernel holds besides the node's inputs and outputs.
  Cost cost;
};

/// The plain definition of an operator: the specification, the constant folder and the test oracle.
struct Operator {
  static constexpr size_t kAnyCount = SIZE_MAX;

  /// Checks the node against its inputs' types and the limit on a tensor's size.
  Survey survey(const Graph& graph, const Node& node) const;
  /// As `survey`, for a type for each of the node's outputs.
  std::vector<TensorType> infer(const Graph& graph, const Node& node) const;
  /// Needs the types of the node's inputs and outputs. The kernel refers to neither argument.
  Kernel bind(const Graph& graph, const Node& node) const;

  std::string_view name;
  operators::Definition (*define)(const operators::Site& site);
  size_t most_inputs = 1;
  Traits traits;
};

/// Null for an operator that Sinew lacks.
const Operator* find_operator(std::string_view name);
std::span<const Operator> all_operators();

/// The inputs that a node has to wait for. An If waits for its condition until that is constant, and
/// then only for the branch that it takes: the other may not even have valid shapes.
std::span<const ValueId> taken_inputs(const Graph& graph, const Node& node);

/// Runs the nodes that `outputs` depend on, one by one and as written, inferring shapes as it goes.
/// No outputs means the graph's own. An input may be any tensor, inner ones too. Throws before a node that
/// would take it past `limit`.
std::vector<Tensor> evaluate(const Graph& graph, const std::map<std::string, Tensor>& inputs,
                             const std::vector<std::string>& outputs, const Cost& limit = kMostCost);

}  // namespace sinew
