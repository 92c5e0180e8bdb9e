#pragma once

#include <cstddef>

// What Sinew refuses beyond. Each is far above real use, and docs/limits.md states them.

namespace sinew {

/// Of a model's file, and of each file of weights beside it.
inline constexpr size_t kMaxModelBytes = size_t{1} << 31;
inline constexpr size_t kMaxTensorBytes = size_t{1} << 31;
/// Of all the tensors that a plan holds at one time.
inline constexpr size_t kMaxPlanBytes = size_t{1} << 33;
inline constexpr size_t kMaxNodes = 1'000'000;
/// Of graphs or tables inside each other.
inline constexpr size_t kMaxNesting = 16;
inline constexpr size_t kMaxModelInfoBytes = size_t{1} << 24;

inline constexpr int kMaxFrameSide = 32768;
inline constexpr int kMaxInputSide = 16384;
inline constexpr int kMaxPeople = 10000;
inline constexpr int kMaxJoints = 4096;

}  // namespace sinew
