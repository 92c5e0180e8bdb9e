#pragma once

#include <functional>

#include "core/runtime/backend.h"

namespace sinew {

struct Contender {
  /// Changes whenever the device's speed may have.
  std::string identity;
  std::function<std::shared_ptr<Backend>()> open;
};

/// The contender that runs the plan fastest. They are measured once, and the winner is remembered in the
/// user's cache. One that fails is passed over with a warning, unless it is the first, and is tried again
/// at the next start.
std::shared_ptr<Backend> race(const std::vector<Contender>& contenders,
                              const std::shared_ptr<const Plan>& plan);

}  // namespace sinew
