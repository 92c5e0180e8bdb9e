#pragma once

#include <cstddef>

// What Sinew refuses beyond. Each is far above real use, and docs/limits.md states them.

namespace sinew {

/// Of a model's file, or a bundle's entry. Neither protobuf nor FlatBuffers can address more.
inline constexpr size_t kMaxModelBytes = size_t{1} << 31;
/// Of all a model's constants once decoded, and of all its files of external data.
inline constexpr size_t kMaxWeightBytes = size_t{1} << 34;
inline constexpr size_t kMaxBundledModels = 64;
inline constexpr size_t kMaxTensorBytes = size_t{1} << 31;
/// Of all the tensors that a plan holds at one time.
inline constexpr size_t kMaxPlanBytes = size_t{1} << 33;
inline constexpr size_t kMaxNodes = 1'000'000;
inline constexpr size_t kMaxTensors = 4'000'000;
/// Of all a model's connections, attributes, numbers in attributes, scales and metadata.
inline constexpr size_t kMaxListEntries = 8'000'000;
/// Of the names of all a model's tensors.
inline constexpr size_t kMaxNameBytes = size_t{1} << 28;
/// Of graphs or tables inside each other.
inline constexpr size_t kMaxNesting = 16;
inline constexpr size_t kMaxModelInfoBytes = size_t{1} << 24;

inline constexpr int kMaxFrameSide = 32768;
inline constexpr int kMaxInputSide = 16384;
inline constexpr int kMaxPeople = 10000;
inline constexpr int kMaxJoints = 4096;

}  // namespace sinew
