#pragma once

#include <gtest/gtest.h>

#include <atomic>

#include "backends/gpu/backend.h"

namespace sinew::test {

/// The back ends that the tests of the shared layer run on. One whose driver is missing fails them.
const std::vector<std::string>& gpu_backends();

/// Opened at its first use, with the API's own checks on. Any warning that they give fails the running test.
std::shared_ptr<gpu::Device> gpu_device(const std::string& backend);

/// A real device that poses as another, and can be made to fail.
class PosingDevice final : public gpu::Device {
 public:
  explicit PosingDevice(std::shared_ptr<gpu::Device> real) : posed(real->traits()), real_(std::move(real)) {}

  gpu::Traits posed;
  std::vector<gpu::OwnConvolution> own;
  /// As on a discrete card, the host cannot map Memory::Device.
  bool is_discrete = false;
  /// Called first, and may throw.
  std::function<void()> on_submit = [] {};
  std::function<void()> on_allocate = [] {};
  /// For buffers of the kind `Mapped`.
  std::function<void(gpu::Access)> on_map;
  std::function<void(const gpu::KernelSpec&)> on_build = [](const gpu::KernelSpec&) {};
  /// Where set, how long its timestamps say that each command took.
  std::function<std::chrono::nanoseconds()> device_time;
  /// May change the text that the real device compiles.
  std::function<void(const gpu::KernelSpec&, std::string&)> rewrite = [](const gpu::KernelSpec&,
                                                                         std::string&) {};
  std::atomic<int> binaries_given = 0;
  /// Of the buffers that are alive and hidden from the host.
  std::shared_ptr<std::atomic<size_t>> hidden_bytes = std::make_shared<std::atomic<size_t>>();

  const gpu::Traits& traits() const override { return posed; }
  std::vector<gpu::OwnConvolution> own_convolutions() const override { return own; }
  std::shared_ptr<gpu::Buffer> allocate(size_t bytes, gpu::Memory memory) override;
  std::shared_ptr<gpu::Program> build(const gpu::KernelSpec& spec, const std::string& text,
                                      std::span<const std::byte> binary) override;
  std::unique_ptr<gpu::CommandList> create_list(gpu::ListUse use) override;
  std::shared_ptr<gpu::Fence> create_fence() override { return real_->create_fence(); }
  void submit(const gpu::Submission& submission) override;

 private:
  std::shared_ptr<gpu::Device> real_;
};

/// Whether it is what a small convolution starts on, on a software driver.
bool is_default_convolution(const gpu::KernelSpec& spec);

/// A copy on the device, which may not be complete yet.
Tensor upload(gpu::Backend& backend, const Tensor& tensor, size_t offset = 0);

}  // namespace sinew::test
