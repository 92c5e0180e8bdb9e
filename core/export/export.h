#pragma once

#include <cstdint>
#include <string>

#include "core/compile/plan.h"

// Turns the part of a model that a request needs into standard ONNX, for other runtimes and compilers.

namespace sinew {

/// What becomes of the nodes whose shapes depend on data, as after NonMaxSuppression.
enum class TailPlace { Exported, LeftToTheHost };

/// As `compile`, but the plan's graph is in ONNX's own operators: channels-first, with nothing fused, and
/// with quantisation as QDQ. Only `encode_onnx` can read its nodes.
///
/// An ONNX file with a node that Sinew cannot write anew is cut as it is. The plan is then *verbatim*: the
/// file is its one node, and its outputs have free sides.
Plan compile_to_onnx(const Graph& model, const PlanRequest& request, TailPlace tail);

bool is_verbatim(const Plan& plan);

/// The bytes of an ONNX file, whose inputs and outputs are those of the plan's graph, in order. The plan
/// comes from `compile_to_onnx`.
std::string encode_onnx(const Plan& plan);

}  // namespace sinew
