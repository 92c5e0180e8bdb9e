#pragma once

#include <string>

#include "core/model/reading/file_bytes.h"
#include "core/ops/graph.h"

namespace sinew {

/// Reads an ONNX model into Sinew's operators. Its constants are views of `file`. External data is looked
/// for beside `path`.
///
/// What Sinew cannot compute does not fail the read: it becomes a node whose operator does not exist,
/// with a name that says what it was. float16 is widened to float32 between the inputs and the outputs.
Graph read_onnx(const FileBytes& file, const std::string& path);

}  // namespace sinew
