#pragma once

#include <functional>

namespace sinew::test {

/// How often `work` calls operator new.
int allocations_in(const std::function<void()>& work);

/// Runs `check` with the best kernels for this CPU, and again with those for a CPU without SIMD.
void on_each_simd_target(const std::function<void()>& check);

}  // namespace sinew::test
