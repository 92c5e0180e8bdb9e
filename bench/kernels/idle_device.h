#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/gpu/device.h"

namespace sinew::bench {

/// A device that poses as any other and runs nothing. It notes the kernel of each dispatch that it is given.
class IdleDevice final : public gpu::Device {
 public:
  explicit IdleDevice(gpu::Traits traits) : traits_(std::move(traits)) {}

  std::vector<gpu::KernelSpec> dispatched;

  const gpu::Traits& traits() const override { return traits_; }
  std::shared_ptr<gpu::Buffer> allocate(size_t bytes, gpu::Memory) override {
    return std::make_shared<Zeros>(bytes);
  }
  std::shared_ptr<gpu::Program> build(const gpu::KernelSpec& spec, const std::string&,
                                      std::span<const std::byte>) override {
    return std::make_shared<Program>(spec);
  }
  std::unique_ptr<gpu::CommandList> create_list(gpu::ListUse) override { return std::make_unique<List>(); }
  std::shared_ptr<gpu::Fence> create_fence() override { return std::make_shared<Fence>(); }

  void submit(const gpu::Submission& submission) override {
    for (const gpu::CommandList* list : submission.lists) {
      for (const gpu::Command& command : static_cast<const List*>(list)->commands) {
        if (const auto* dispatch = std::get_if<gpu::Dispatch>(&command))
          dispatched.push_back(static_cast<const Program&>(*dispatch->program).spec);
      }
    }
  }

 private:
  struct Zeros final : gpu::Buffer {
    explicit Zeros(size_t count) : bytes(count) {}
    size_t size() const override { return bytes.size(); }
    std::byte* map(gpu::Access) override { return bytes.data(); }
    void unmap() override {}
    std::vector<std::byte> bytes;
  };
  struct Program final : gpu::Program {
    explicit Program(gpu::KernelSpec kernel) : spec(std::move(kernel)) {}
    std::vector<std::byte> binary() const override { return {}; }
    gpu::KernelSpec spec;
  };
  struct List final : gpu::CommandList {
    void record(std::span<const gpu::Command> given) override { commands.assign(given.begin(), given.end()); }
    void play_into(void*) override {}
    std::vector<gpu::CommandTimes> times() override { return {}; }
    std::vector<gpu::Command> commands;
  };
  struct Fence final : gpu::Fence {
    bool is_done() override { return true; }
    void wait() override {}
  };

  gpu::Traits traits_;
};

}  // namespace sinew::bench
