#pragma once

#include <string>
#include <vector>

#include "core/model/reading/file_bytes.h"
#include "core/ops/graph.h"

namespace sinew::onnx {

/// Cuts an ONNX file without interpreting its nodes, so it works whatever their operators are.
///
/// `ends` says where. Its inputs and outputs become the file's, in order, and its nodes join the file's own.
/// Its values stand for the file's tensors of the same names. Inputs take the types that they have in `ends`,
/// and outputs those that the file states. External data is looked for beside `ends.path`, and is brought in.
std::string cut_model(const FileBytes& file, const Graph& ends);

}  // namespace sinew::onnx
