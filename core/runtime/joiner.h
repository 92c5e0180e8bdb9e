#pragma once

#include <span>

#include "core/base/tensor.h"

namespace sinew {

/// What a back end also is, if its tensors lie where the host cannot copy them. Any thread may call it.
class Joiner {
 public:
  virtual ~Joiner() = default;

  /// Copies the parts into `whole`, one after another, and waits as Executable::run does. All are on the
  /// back end's device.
  virtual void join(std::span<const Tensor> parts, const Tensor& whole) = 0;
};

}  // namespace sinew
