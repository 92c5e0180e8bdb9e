#pragma once

#include <string>
#include <string_view>

#include "core/model/reading/file_bytes.h"
#include "core/ops/graph.h"

namespace sinew {

/// Judges by a file's first bytes.
bool is_tflite(std::string_view start);

/// The graph's constants are views on `file`.
Graph read_tflite(const FileBytes& file, const std::string& path);

}  // namespace sinew
