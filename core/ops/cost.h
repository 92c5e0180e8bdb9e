#pragma once

#include "core/base/tensor.h"

namespace sinew {

/// What running some nodes takes, by their plain definitions. Doubles, so that no model can overflow them.
struct Cost {
  /// Elements read and written, and multiply-adds or their like.
  double operations = 0;
  /// The most memory that is held at one time.
  double bytes = 0;

  bool fits(const Cost& limit) const { return operations <= limit.operations && bytes <= limit.bytes; }
};

/// The limits for one inference.
extern const Cost kMostCost;

/// Each throws, naming the limit and what was found.
void require_within(const Cost& cost, const Cost& limit);
/// A side of 0 counts as 1, so that the strides and loops of an empty tensor are bounded too.
void require_within_tensor_limit(const TensorType& type);

}  // namespace sinew
