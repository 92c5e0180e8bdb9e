#pragma once

#include <functional>
#include <memory>

#include "core/compile/plan.h"
#include "core/compile/rewriter.h"

// The passes between pruning and a plan. `compile` gives their order.

namespace sinew {

/// Fixes the shapes of the graph's inputs.
void bind_inputs(Graph& graph, const std::vector<InputBinding>& bindings);

/// Gives every value its type, and folds constants. Returns the nodes from the first data-dependent shapes
/// on, if there are any, and ends the graph before them.
std::shared_ptr<const Graph> infer_shapes(Graph& graph, Rewriter& rewriter);

/// Drops nodes that change nothing, and writes the rest in one way.
void simplify(Rewriter& rewriter);

/// Finds activations that an exporter wrote out as arithmetic.
void recognise_activations(Rewriter& rewriter);

/// Writes normalisations over channels as arithmetic and reductions, which work in any layout.
void lower_normalisations(Rewriter& rewriter);

/// Moves each Transpose towards the outputs, until it meets its inverse or a node that needs it.
void sink_transposes(Rewriter& rewriter);
/// The same, for a graph whose convolutions are channels-first.
void sink_transposes_to_channels_last(Rewriter& rewriter);

/// Writes products with constant matrices as 1x1 convolutions.
void lower_products(Rewriter& rewriter);

/// Moves arithmetic from behind a convolution's Reshape to before it, where it can be fused.
void sink_reshapes(Rewriter& rewriter);

/// Folds padding before a convolution, and per-channel arithmetic after it, into the convolution.
void fold_into_convolutions(Rewriter& rewriter);

/// Makes activations and a residual Add the epilogue of the convolution before them.
void fuse_epilogues(Rewriter& rewriter);

/// Gives each output a value of its own, made by a step, under the name that was asked for.
void settle_outputs(Graph& graph, const std::vector<std::string>& names);

/// What runs on a graph once it has its types. Its values still have the numbers that they have in the model.
using Passes = std::function<void(Graph&, Rewriter&)>;

/// As `compile`, with these passes in place of the usual ones.
Plan compile_with(const Graph& model, const PlanRequest& request, const Passes& passes);

}  // namespace sinew
