#pragma once

#include "backends/gpu/context.h"

namespace sinew::gpu {

using Seconds = std::chrono::duration<double>;

/// Runs one convolution by itself, on noise. As in a network, all but its constants lie inside one buffer.
class Trial {
 public:
  Trial(Context& context, const Problem& problem);

  /// Throws if the driver cannot build the kernel.
  std::vector<Command> commands_for(const Tactic& tactic);
  std::vector<float> result_of(std::vector<Command> commands);
  /// Whether two results differ by no more than rounding.
  bool matches(const std::vector<float>& actual, const std::vector<float>& expected) const;
  /// By the device's own clock, if it has one: on the host's, the cost of a submission drowns a short kernel.
  /// Commands that are far slower than `to_beat` are timed only once.
  Seconds time(const std::vector<Command>& once, Seconds to_beat);

 private:
  Scheduler::Times run(CommandList& list);
  Seconds time_of(CommandList& list);

  Context& context_;
  Problem problem_;
  const Block& result_;
  std::vector<Binding> bindings_;
  std::vector<Command> refill_;
  Binding readback_;
  std::shared_ptr<Fence> fence_ = context_.device->create_fence();
};

}  // namespace sinew::gpu
