#pragma once

#include <hwy/targets.h>

#include <functional>

namespace sinew::test {

/// Runs `check` with the kernels for a CPU without SIMD, and again with the best for this one.
inline void on_each_simd_target(const std::function<void()>& check) {
  for (const int64_t disabled : {~(HWY_SCALAR | HWY_EMU128), 0LL}) {
    hwy::DisableTargets(disabled);
    check();
  }
}

}  // namespace sinew::test
