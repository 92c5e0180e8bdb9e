#pragma once

#include "backends/cuda/cuda.h"

namespace sinew::cuda {

std::shared_ptr<Device> make_device(SharedDevice handles);

}  // namespace sinew::cuda
