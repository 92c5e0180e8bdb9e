#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/model/reading/file_bytes.h"
#include "core/ops/graph.h"

namespace sinew {

/// Reads an ONNX or TFLite file, told apart by content. An operator that Sinew lacks is kept under its
/// own name and refused only by a plan that needs it. `BUNDLE.task/ENTRY` names a model inside a
/// MediaPipe bundle.
std::shared_ptr<const Graph> load_model(const std::string& path);

/// The file's bytes. Empty unless the path is that of an ONNX file.
std::optional<FileBytes> load_onnx_file(const std::string& path);

/// The models inside a bundle, as paths for `load_model`. Empty for any other file.
std::vector<std::string> bundled_models(const std::string& path);

}  // namespace sinew
