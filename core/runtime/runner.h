#pragma once

#include <future>

#include "core/runtime/session.h"

namespace sinew {

/// Waits while letting the back end use a queue that is the application's.
template <typename Result>
void wait_pumping(Backend& backend, const std::future<Result>& future) {
  constexpr std::chrono::microseconds kPumpInterval{200};
  while (backend.needs_pumping() && future.wait_for(kPumpInterval) != std::future_status::ready)
    backend.pump();
  future.wait();
}

/// One inference at a time, for a thread that must not wait.
class Runner {
 public:
  Runner(std::shared_ptr<Session> session, std::shared_ptr<Program> program);
  ~Runner() { wait(); }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  std::shared_ptr<const Plan> plan() const { return {job_.program, &job_.program->plan()}; }

  /// From `start` until `take`.
  bool is_busy() const { return done_.valid(); }
  bool has_result() const;
  /// Given `targets` on the device, the outputs are copied there.
  void start(std::vector<Tensor> inputs, int items = 1, std::vector<Tensor> targets = {});
  void wait() const;
  /// The outputs on the host, once there is a result. Throws if the inference failed.
  std::vector<Tensor> take();
  /// Warms the back end up. It waits, and ignores the outcome.
  void run_on_zeros(int times);

 private:
  void finish() noexcept;

  std::shared_ptr<Session> session_;
  Job job_;
  std::vector<Tensor> targets_;
  std::promise<void> finishing_;
  std::future<void> done_;
};

}  // namespace sinew
