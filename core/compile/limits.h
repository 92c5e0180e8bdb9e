#pragma once

#include <cstddef>

namespace sinew {

inline constexpr size_t kMaxNodes = 1'000'000;
inline constexpr size_t kMaxTensorBytes = size_t{1} << 31;

}  // namespace sinew
