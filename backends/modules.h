#pragma once

#include "backends/gpu/device.h"

namespace sinew {

/// The GPU back ends. Each is a module, `sinew-NAME.so`.
inline constexpr std::array<std::string_view, 3> kGpuBackends{"vulkan", "opencl", "cuda"};

/// The path of `sinew-BACKENDPART.so`, or nothing if it is not installed.
std::string find_module(std::string_view backend, std::string_view part);
/// Loads it for good and gives one symbol, or throws the reason.
void* load_module(std::string_view backend, std::string_view part, const char* symbol);

gpu::Driver& load_driver(std::string_view backend);

/// Whether the system has a device file of a GPU. It is far cheaper to ask than a driver is.
bool may_have_gpu();

}  // namespace sinew
