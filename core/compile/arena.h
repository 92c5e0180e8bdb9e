#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace sinew {

/// A block of memory that is in use from one step to another, both included.
struct Lifetime {
  size_t bytes = 0;
  int first_step = 0;
  int last_step = 0;
};

struct ArenaLayout {
  std::vector<size_t> offsets;
  size_t bytes = 0;
};

/// Places blocks so that those alive together never overlap. Each back end calls this with its own sizes.
ArenaLayout plan_arena(std::span<const Lifetime> blocks, size_t alignment);

}  // namespace sinew
