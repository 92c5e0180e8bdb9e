#pragma once

#include <memory>

#include "backends/cpu/simd/instruction_set.h"
#include "core/runtime/backend.h"

namespace sinew::cpu {

/// With the fastest instruction set that this processor has. Precision::Fp16 fails on one without
/// arithmetic on halves.
std::shared_ptr<Backend> open_backend(const BackendOptions& options);
std::shared_ptr<Backend> open_backend(const BackendOptions& options, const InstructionSet& instructions);

}  // namespace sinew::cpu
