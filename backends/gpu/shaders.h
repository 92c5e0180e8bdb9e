#pragma once

#include "backends/gpu/device.h"

namespace sinew::gpu {

/// A file of shaders/, with its includes filled in.
std::string shader_file(std::string_view name);

/// What Device::build compiles: the constants, the prelude and the kernel.
std::string program_text(const KernelSpec& spec, std::string_view prelude);

}  // namespace sinew::gpu
