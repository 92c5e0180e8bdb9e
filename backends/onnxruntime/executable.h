#pragma once

#include <memory>

#include "backends/cuda/cuda.h"
#include "backends/onnxruntime/provider.h"

namespace sinew::onnxruntime {

/// Builds a plan from `compile_to_onnx`, which may take minutes, and runs it once. Throws if the provider
/// would leave all of it to the CPU. With `frames`, its tensors may lie on that device.
std::unique_ptr<Executable> make_executable(const Plan& plan, Provider provider,
                                            std::shared_ptr<cuda::Device> frames);

}  // namespace sinew::onnxruntime
