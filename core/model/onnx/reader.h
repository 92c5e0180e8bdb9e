#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/model/graph.h"

namespace sinew {

/// Reads the ONNX model in `size` bytes of host memory, from `offset`, into Sinew's operators. Its
/// constants are views of that memory. External data is looked for beside `path`.
///
/// What Sinew cannot compute does not fail the read: it becomes a node whose operator does not exist,
/// with a name that says what it was. float16 is widened to float32 between the inputs and the outputs.
Graph read_onnx(std::shared_ptr<Storage> file, size_t offset, size_t size, const std::string& path);

/// Reads a serialised TensorProto, as ONNX's test data has them.
Tensor read_onnx_tensor(std::span<const std::byte> bytes);

}  // namespace sinew
