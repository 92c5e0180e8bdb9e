#pragma once

#include "backends/cuda/cuda.h"

namespace sinew::cuda {

std::shared_ptr<Device> make_device(SharedDevice handles);

/// What a device offers the tuner when SINEW_CUDA_TENSOR_CORES is 1.
std::vector<gpu::OwnConvolution> tensor_core_convolutions();

}  // namespace sinew::cuda
