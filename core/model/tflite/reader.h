#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/model/graph.h"

namespace sinew {

bool is_tflite(std::span<const std::byte> bytes);

/// The graph's constants are views on `file`.
Graph read_tflite(std::shared_ptr<Storage> file, size_t size, const std::string& path);

}  // namespace sinew
