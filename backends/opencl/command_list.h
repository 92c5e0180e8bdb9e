#pragma once

#include "backends/opencl/buffer.h"

namespace sinew::opencl {

/// OpenCL 1.2 records nothing, so a list is kernel objects whose arguments are already set.
class CommandList final : public gpu::CommandList {
 public:
  CommandList(ConnectionRef connection, gpu::ListUse use) : connection_(std::move(connection)), use_(use) {}

  void record(std::span<const gpu::Command> commands) override;
  void play_into(void* native) override;
  std::vector<gpu::CommandTimes> times() override;

 private:
  struct Entry {
    gpu::Command command;
    OwnedKernel kernel;
    std::vector<TexelView> views;
    /// Of the last submission of a Timed list.
    OwnedEvent event;
  };

  void prepare(Entry& entry, const gpu::Dispatch& dispatch);
  void enqueue(const Entry& entry, cl_command_queue queue, cl_event* event) const;

  ConnectionRef connection_;
  gpu::ListUse use_;
  std::vector<Entry> entries_;
  /// Each that the commands name, once.
  std::vector<const Buffer*> buffers_;
};

}  // namespace sinew::opencl
