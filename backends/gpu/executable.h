#pragma once

#include "backends/gpu/context.h"

namespace sinew::gpu {

std::unique_ptr<Executable> make_executable(std::shared_ptr<Context> context,
                                            std::shared_ptr<const Plan> plan);

}  // namespace sinew::gpu
