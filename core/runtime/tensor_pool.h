#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "core/base/tensor.h"

namespace sinew {

/// Hands out tensors, and reuses one's memory once every copy of it is gone. It grows rather than
/// blocks, because an encoder downstream may hold thirty results. Any thread may call it.
class TensorPool {
 public:
  using Allocator = std::function<std::shared_ptr<Storage>(size_t bytes)>;

  explicit TensorPool(Allocator allocator = allocate_host) : allocator_(std::move(allocator)) {}

  /// The contents are whatever was there before.
  Tensor take(const TensorType& type);

 private:
  struct Block {
    std::shared_ptr<Storage> storage;
    size_t bytes = 0;
    uint64_t last_take = 0;
  };

  Allocator allocator_;
  std::mutex mutex_;
  std::vector<Block> blocks_;
  uint64_t takes_ = 0;
};

}  // namespace sinew
