#pragma once

#include <memory>

#include "backends/cpu/base/step.h"
#include "backends/cpu/thread_pool.h"
#include "core/runtime/backend.h"

namespace sinew::cpu {

/// The result refers to neither the target nor the plan.
std::unique_ptr<Executable> make_executable(const Target& target, std::shared_ptr<ThreadPool> pool,
                                            const Plan& plan);

}  // namespace sinew::cpu
