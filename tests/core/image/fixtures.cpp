#include "tests/core/image/fixtures.h"

#include <hwy/targets.h>

namespace sinew::test {

void on_each_simd_target(const std::function<void()>& check) {
  for (const int64_t disabled : {~(HWY_SCALAR | HWY_EMU128), 0LL}) {
    hwy::DisableTargets(disabled);
    check();
  }
}

}  // namespace sinew::test
