#pragma once

#include <functional>

namespace sinew::test {

/// How often any thread calls operator new during `work`. The program needs `allocation_counter` among
/// its sources.
int allocations_in(const std::function<void()>& work);

}  // namespace sinew::test
