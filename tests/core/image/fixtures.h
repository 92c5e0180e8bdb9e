#pragma once

#include <functional>

#include "tests/support/allocations.h"

namespace sinew::test {

/// Runs `check` with the best kernels for this CPU, and again with those for a CPU without SIMD.
void on_each_simd_target(const std::function<void()>& check);

}  // namespace sinew::test
