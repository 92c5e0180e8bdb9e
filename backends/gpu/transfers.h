#pragma once

#include "backends/gpu/network.h"

namespace sinew::gpu {

using Tensors = std::span<const Tensor>;

/// Gets tensors into a network and out of it, wherever they lie, and runs its tail on the CPU.
/// All that the host needs of one inference arrives in one buffer.
class Transfers {
 public:
  Transfers(Context& context, const Plan& plan, const Network& network);

  /// The tasks before and after the network's body. Those after leave out the outputs on the device.
  std::vector<Task> tasks_before(Tensors inputs);
  std::vector<Task> tasks_after(Tensors inputs, Tensors outputs);
  /// Fills an output on the device, after the body or, if the tail makes it, after `finish`.
  Task task_for(size_t output, const Tensor& tensor);
  bool comes_from_tail(size_t output) const { return !outputs_[output].exported; }

  /// Copies the inputs on the host to where the device reads them.
  void stage(Tensors inputs);
  /// Once the device is done: fills the outputs on the host, and runs the tail.
  void finish(Tensors inputs, Tensors outputs, std::vector<StepTime>* times = nullptr);
  ExecutableInfo tail_info() const { return tail_ ? tail_->info() : ExecutableInfo{}; }

 private:
  struct Output {
    std::optional<size_t> exported;
    /// For an output of the tail that stays on the device.
    Tensor scratch;
    std::shared_ptr<Buffer> staging;
  };

  /// A value that the tail reads: an export, or one of the plan's inputs.
  struct TailInput {
    std::optional<size_t> exported;
    size_t input = 0;
    size_t readback_offset = 0;
    Tensor copy;
  };

  void prepare_tail(const Plan& plan);
  Binding readback(size_t offset, size_t bytes);
  void read_back(Tensors inputs, Tensors outputs);
  void run_tail(Tensors inputs, Tensors outputs, std::vector<StepTime>* times);

  Context& context_;
  const Network& network_;
  /// Buffers are made when first needed, since tensors that stay on the device need none.
  std::vector<std::shared_ptr<Buffer>> staging_;
  std::shared_ptr<Buffer> readback_;
  size_t readback_bytes_ = 0;
  std::vector<Output> outputs_;

  std::unique_ptr<sinew::Executable> tail_;
  std::vector<TailInput> tail_inputs_;
  std::vector<Tensor> tail_arguments_;
  std::vector<Tensor> tail_results_;
};

}  // namespace sinew::gpu
