#pragma once

#include <optional>
#include <string>

#include "core/compile/plan.h"

namespace sinew {

/// Cuts the model's own file and fixes its inputs' shapes, and leaves its nodes as they are. That works for
/// operators that Sinew lacks. Empty unless the model is an ONNX file.
std::optional<std::string> cut_verbatim(const Graph& model, const PlanRequest& request);

/// The inputs and outputs of that cut. Nothing is known of the outputs but their names.
Graph verbatim_ends(const Graph& model, const PlanRequest& request);

}  // namespace sinew
