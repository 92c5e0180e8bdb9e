#pragma once

#include "backends/cuda/buffer.h"

namespace sinew::cuda {

class CommandList final : public gpu::CommandList {
 public:
  CommandList(ContextRef context, gpu::ListUse use) : context_(std::move(context)), use_(use) {}

  void record(std::span<const gpu::Command> commands) override;
  void play_into(void* native) override;
  std::vector<gpu::CommandTimes> times() override;

  /// As `play_into`, with the context current.
  void enqueue(CUstream_st* stream);

 private:
  void note_managed(const gpu::Binding& binding);
  bool suits_a_graph() const;
  void capture();
  void issue(CUstream_st* stream, bool is_captured) const;
  void borrow_managed(CUstream_st* stream) const;
  void return_managed(CUstream_st* stream) const;

  ContextRef context_;
  gpu::ListUse use_;
  std::vector<gpu::Command> commands_;
  std::vector<const Buffer*> managed_;
  /// In a Timed list, one before each command and one after the last.
  std::vector<Event> stamps_;
  Owned<CUgraphExec_st*, &Api::cuGraphExecDestroy> graph_{context_};
  std::chrono::nanoseconds enqueue_time_{0};
};

}  // namespace sinew::cuda
