#pragma once

#include <memory>
#include <vector>

#include "core/runtime/backend.h"

namespace sinew::onnxruntime {

/// What `sinew-onnxruntime.so` offers. Each function first loads ONNX Runtime, or throws the reason.
struct Module {
  /// One for each provider that the library has.
  std::vector<DeviceInfo> (*providers)();
  std::shared_ptr<Backend> (*open_backend)(const BackendOptions& options);
};

}  // namespace sinew::onnxruntime

/// The one symbol that the module exports.
extern "C" [[gnu::visibility("default")]] const sinew::onnxruntime::Module* sinew_onnxruntime();
