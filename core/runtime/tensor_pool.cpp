#include "core/runtime/tensor_pool.h"

namespace sinew {
namespace {

// A block that this many requests have passed over is of a size that is no longer wanted.
constexpr uint64_t kTakesUntilStale = 64;

}  // namespace

Tensor TensorPool::take(const TensorType& type) {
  const size_t bytes = type.bytes();
  const auto is_free = [](const Block& block) { return block.storage.use_count() == 1; };
  const std::lock_guard lock(mutex_);
  ++takes_;
  for (Block& block : blocks_) {
    if (block.bytes != bytes || !is_free(block)) continue;
    block.last_take = takes_;
    return {type, block.storage};
  }
  std::erase_if(blocks_, [&](const Block& block) {
    return is_free(block) && takes_ - block.last_take > kTakesUntilStale;
  });
  blocks_.push_back({allocator_(bytes), bytes, takes_});
  return {type, blocks_.back().storage};
}

}  // namespace sinew
