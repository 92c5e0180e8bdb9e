#pragma once

#include <atomic>
#include <map>
#include <set>
#include <string>

// A stand-in for a build of ONNX Runtime with the CUDA, TensorRT and QNN providers. It passes every call on
// to the real library, whose CPU provider does the arithmetic. It reaches tensors in device memory only
// through the stand-in for NVIDIA's driver, in the primary context and on the session's stream, as the real
// providers do.

namespace sinew::stand_in {

struct Providers {
  /// The operators that they leave to the CPU.
  std::set<std::string> refused;
  /// While this is set, no session finishes loading.
  std::atomic<bool> is_slow = false;

  /// The options that each was last given.
  std::map<std::string, std::map<std::string, std::string>> options;
  std::atomic<int> loads = 0;
  /// The loads that found no engine in a cache.
  std::atomic<int> builds = 0;
  std::atomic<int> runs_in_device_memory = 0;
};

[[gnu::visibility("default")]] Providers& providers();

}  // namespace sinew::stand_in
