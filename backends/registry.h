#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/runtime/backend.h"

namespace sinew {

struct BackendStatus {
  std::string backend;
  std::vector<DeviceInfo> devices;
  /// Why there is no device, or why one is left out.
  std::string problem;
};

/// Those with kernels of Sinew's own.
std::vector<BackendStatus> list_backends();
/// Its devices are the providers. Asking loads the library.
BackendStatus status_of_onnxruntime();

/// Opens the back end that the options name, or throws the reason. `auto` is the CPU here.
std::shared_ptr<Backend> open_backend(const BackendOptions& options);

/// As `open_backend`, but `auto` takes the real device that runs this request fastest.
std::shared_ptr<Backend> choose_backend(const BackendOptions& options, const Graph& model,
                                        const PlanRequest& request);

}  // namespace sinew
