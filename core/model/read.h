#pragma once

#include <string>
#include <string_view>

#include "core/model/reading/file_bytes.h"
#include "core/ops/graph.h"

namespace sinew {

enum class ModelFormat { Onnx, Tflite, Bundle };

/// How much of a file's start tells its format.
inline constexpr size_t kFormatBytes = 64;

/// Throws for any other kind of file, and says what it seems to be.
ModelFormat format_of(std::string_view start, const std::string& path);

/// Reads an ONNX or TFLite model in memory, of which its constants are views. Errors name `path`, and
/// external data is looked for beside it.
Graph read_model(const FileBytes& file, const std::string& path);

}  // namespace sinew
