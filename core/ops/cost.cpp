#include "core/ops/cost.h"

#include "core/base/limits.h"

namespace sinew {
namespace {

// Half an hour of a fast core, and far from where a count of multiply-adds would overflow.
constexpr double kMaxOperations = 0x1p46;
constexpr double kGibibyte = 1 << 30;

}  // namespace

const Cost kMostCost{kMaxOperations, kMaxPlanBytes};

void require_within(const Cost& cost, const Cost& limit) {
  if (cost.bytes > limit.bytes) {
    fail("one inference needs ", cost.bytes / kGibibyte, " GiB of memory at one time, over the limit of ",
         limit.bytes / kGibibyte, " GiB");
  }
  if (cost.operations > limit.operations)
    fail("one inference takes ", cost.operations, " operations, over the limit of ", limit.operations);
}

void require_within_tensor_limit(const TensorType& type) {
  if (!type.shape.is_fixed()) fail("shape ", type.shape, " has a negative or free side");
  auto bytes = static_cast<double>(size_of(type.dtype));
  for (const int64_t side : type.shape) bytes *= static_cast<double>(std::max<int64_t>(side, 1));
  if (bytes > kMaxTensorBytes)
    fail("a tensor of ", type, " is over the limit of ", kMaxTensorBytes / kGibibyte, " GiB");
}

}  // namespace sinew
