#pragma once

#include "backends/gpu/device.h"

namespace sinew {

/// The GPU back ends. Each is a module, `sinew-NAME.so`.
inline constexpr std::array<std::string_view, 3> kGpuBackends{"vulkan", "opencl", "cuda"};

/// Loads a module for good, or throws the reason.
gpu::Driver& load_driver(std::string_view backend);

/// Whether the system has a device file of a GPU. It is far cheaper to ask than a driver is.
bool may_have_gpu();

}  // namespace sinew
