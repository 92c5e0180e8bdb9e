#include "tests/backends/gpu/devices.h"

#include <glib.h>

#include <cstring>

#include "backends/gpu/context.h"
#include "backends/modules.h"
#include "tests/backends/cuda/support.h"

namespace sinew::test {
namespace {

using gpu::Access, gpu::Binding, gpu::Buffer, gpu::Command, gpu::CommandList, gpu::CommandTimes, gpu::Copy,
    gpu::Device, gpu::DeviceStorage, gpu::Dispatch, gpu::KernelSpec, gpu::Lane, gpu::ListUse, gpu::Memory,
    gpu::Program, gpu::Submission;

struct HiddenBuffer final : Buffer {
  HiddenBuffer(std::shared_ptr<Buffer> buffer, std::shared_ptr<std::atomic<size_t>> tally)
      : real(std::move(buffer)), live_bytes(std::move(tally)) {
    *live_bytes += real->size();
  }
  ~HiddenBuffer() override { *live_bytes -= real->size(); }

  std::shared_ptr<Buffer> real;
  std::shared_ptr<std::atomic<size_t>> live_bytes;
  /// Without it, the host cannot map the buffer.
  std::function<void(Access)> on_map;

  size_t size() const override { return real->size(); }
  std::byte* map(Access access) override {
    if (!on_map) return nullptr;
    on_map(access);
    return real->map(access);
  }
  void unmap() override {
    ASSERT_TRUE(on_map) << "a buffer that was not mapped was unmapped";
    real->unmap();
  }
};

void reveal(Binding& binding) {
  if (const auto hidden = std::dynamic_pointer_cast<HiddenBuffer>(binding.buffer))
    binding.buffer = hidden->real;
}

struct RevealingList final : CommandList {
  std::unique_ptr<CommandList> real;
  /// A list holds what its commands name.
  std::vector<Command> held;
  std::function<std::chrono::nanoseconds()> device_time;

  void record(std::span<const Command> commands) override {
    held.assign(commands.begin(), commands.end());
    std::vector<Command> revealed = held;
    for (Command& command : revealed) {
      if (auto* dispatch = std::get_if<Dispatch>(&command)) std::ranges::for_each(dispatch->bindings, reveal);
      if (auto* copy = std::get_if<Copy>(&command)) reveal(copy->from), reveal(copy->to);
    }
    real->record(revealed);
  }
  void play_into(void* native) override { real->play_into(native); }
  std::vector<CommandTimes> times() override {
    return device_time ? std::vector<CommandTimes>(held.size(), {.ended = device_time()}) : real->times();
  }
};

/// Holds the list that fills it.
struct Upload {
  std::unique_ptr<CommandList> list;
  std::shared_ptr<DeviceStorage> storage;

  ~Upload() { storage->written->wait(); }
};

}  // namespace

const std::vector<std::string>& gpu_backends() {
  static const std::vector<std::string> names{"cuda", "opencl", "vulkan"};
  return names;
}

std::shared_ptr<Device> gpu_device(const std::string& backend) {
  // Never closed, since drivers do not expect to be called while the process exits.
  static auto& devices = *new std::map<std::string, std::shared_ptr<Device>>;
  if (devices.empty()) {
    const auto fail_test = [](const char*, GLogLevelFlags, const char* message, void*) {
      ADD_FAILURE() << message;
    };
    g_log_set_handler("Sinew-Vulkan", G_LOG_LEVEL_WARNING, fail_test, nullptr);
  }
  std::shared_ptr<Device>& device = devices[backend];
  if (!device) {
    if (backend == "cuda") load_cuda();
    if (!g_getenv("SINEW_TEST_NO_VALIDATION")) g_setenv("SINEW_VULKAN_VALIDATION", "1", true);
    device = load_driver(backend).open(0);
    g_unsetenv("SINEW_VULKAN_VALIDATION");
  }
  return device;
}

std::shared_ptr<Buffer> PosingDevice::allocate(size_t bytes, Memory memory) {
  on_allocate();
  const bool is_watched = on_map && memory == Memory::Mapped;
  if (!is_watched && (!is_discrete || memory != Memory::Device)) return real_->allocate(bytes, memory);
  const auto hidden = std::make_shared<HiddenBuffer>(real_->allocate(bytes, memory), hidden_bytes);
  if (is_watched) hidden->on_map = on_map;
  return hidden;
}

std::shared_ptr<Program> PosingDevice::build(const KernelSpec& spec, const std::string& text,
                                             std::span<const std::byte> binary) {
  on_build(spec);
  binaries_given += !binary.empty();
  std::string rewritten = text;
  rewrite(spec, rewritten);
  return real_->build(spec, rewritten, binary);
}

std::unique_ptr<CommandList> PosingDevice::create_list(ListUse use) {
  auto list = std::make_unique<RevealingList>();
  list->real = real_->create_list(use);
  list->device_time = device_time;
  return list;
}

void PosingDevice::submit(const Submission& submission) {
  on_submit();
  std::vector<CommandList*> lists;
  for (CommandList* list : submission.lists) lists.push_back(static_cast<RevealingList*>(list)->real.get());
  real_->submit({submission.lane, lists, submission.after, submission.signal});
}

bool is_default_convolution(const KernelSpec& spec) {
  return spec.file == "conv.kernel" && spec.constants.at("PIXELS") == "2" &&
         spec.constants.at("SLICES") == "1" && spec.constants.at("SPLIT") == "1" && spec.group_size[0] == 64;
}

Tensor upload(gpu::Backend& backend, const Tensor& tensor, size_t offset) {
  const size_t bytes = tensor.bytes();
  const std::shared_ptr<Buffer> staging = backend.allocate_buffer(bytes, Memory::Pinned);
  with_mapped(*staging, Access::Write, [&](std::byte* to) { std::memcpy(to, tensor.data(), bytes); });

  const auto held = std::make_shared<Upload>();
  held->storage = std::static_pointer_cast<DeviceStorage>(backend.allocate(offset + bytes));
  held->list = backend.device()->create_list(ListUse::Once);
  held->list->record(std::array<Command, 1>{Copy{whole(staging), {held->storage->buffer, offset, bytes}}});
  backend.device()->submit({Lane::Frames, std::array{held->list.get()}, {}, held->storage->written.get()});
  return {tensor.type(), std::shared_ptr<Storage>(held, held->storage.get()), offset};
}

}  // namespace sinew::test
