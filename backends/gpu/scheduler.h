#pragma once

#include <condition_variable>
#include <mutex>

#include "backends/gpu/device.h"

namespace sinew::gpu {

using Clock = std::chrono::steady_clock;

/// Gives the device to one slice of inference at a time, in the order of asking. So the display's work never
/// finds more than one slice ahead of it, and streams take turns.
class Scheduler {
 public:
  explicit Scheduler(Device& device) : device_(device) {}

  struct Times {
    /// Around the call to Device::submit.
    Clock::time_point called;
    Clock::time_point submitted;
    Clock::time_point done;
  };

  /// Returns when the work is complete. Where the device needs pumping, `pump` submits it.
  Times run(const Submission& submission);
  void pump();

 private:
  void submit(const Submission& submission);

  Device& device_;
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t next_ticket_ = 0;
  uint64_t serving_ = 0;
  /// These belong to the ticket being served.
  const Submission* waiting_for_pump_ = nullptr;
  std::exception_ptr error_;
  Times times_;
};

}  // namespace sinew::gpu
