#include "tests/core/image/fixtures.h"

#include <hwy/targets.h>

#include <cstdlib>
#include <new>

namespace {
thread_local int allocation_count = 0;
}

void* operator new(size_t bytes) {
  ++allocation_count;
  if (void* memory = std::malloc(bytes == 0 ? 1 : bytes)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace sinew::test {

int allocations_in(const std::function<void()>& work) {
  const int before = allocation_count;
  work();
  return allocation_count - before;
}

void on_each_simd_target(const std::function<void()>& check) {
  for (const int64_t disabled : {~(HWY_SCALAR | HWY_EMU128), 0LL}) {
    hwy::DisableTargets(disabled);
    check();
  }
}

}  // namespace sinew::test
