#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>

#include "backends/gpu/device.h"

namespace sinew::gpu {

/// Bounds the waits for one device. Once a wait has run out the device counts as lost, since its work may
/// still be running: every later wait and submission fails at once, and nothing that the work could use is
/// freed.
class HangWatch {
 public:
  explicit HangWatch(const Traits& traits);

  /// How long one wait may take.
  std::chrono::nanoseconds limit() const { return limit_; }
  bool has_hung() const { return has_hung_; }
  /// Throws if the device has hung.
  void check() const;
  /// For a wait that has run out. `device` is held for ever, because closing it would wait too.
  void give_up(std::shared_ptr<const void> device) const;

 private:
  std::string device_;
  std::chrono::nanoseconds limit_;
  mutable std::atomic<bool> has_hung_ = false;
};

}  // namespace sinew::gpu
