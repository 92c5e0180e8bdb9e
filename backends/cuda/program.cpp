#include "backends/cuda/program.h"

#include <algorithm>

#include "backends/cuda/buffer.h"

namespace sinew::cuda {

Program::Program(ContextRef context, const gpu::KernelSpec& spec, const std::string& text,
                 std::span<const std::byte> binary)
    : context_(std::move(context)),
      action_("launch " + spec.file),
      group_size_(spec.group_size),
      binary_(binary.begin(), binary.end()) {
  const Hardware& hardware = context_->hardware;
  const int64_t threads = int64_t{group_size_[0]} * group_size_[1] * group_size_[2];
  if (threads > hardware.traits.limits.group_size || spec.slots.size() > kMaxBindings) {
    fail(ErrorKind::Device, hardware.traits.name, " (CUDA) cannot run ", spec.file, " in groups of ", threads,
         " threads with ", spec.slots.size(), " bindings");
  }
  if (binary_.empty()) binary_ = compiler().compile(spec.file, text, hardware.architecture);
  context_->check(load(), "load " + spec.file);
}

Result Program::load() {
  const Current current(context_);
  const Result result = api().cuModuleLoadData(module_.receive(), binary_.data());
  return result != kSuccess ? result : api().cuModuleGetFunction(&function_, module_.get(), "sinew_kernel");
}

void Program::launch(const gpu::Dispatch& dispatch, CUstream_st* stream) const {
  std::array<Address, kMaxBindings> values{};
  std::array<void*, kMaxBindings + 1> arguments{};
  size_t count = 0;
  for (const gpu::Binding& binding : dispatch.bindings) {
    values[count] = binding.texture ? static_cast<const Texture&>(*binding.texture).handle()
                                    : as_cuda(*binding.buffer).address + binding.offset;
    arguments[count] = &values[count];
    ++count;
  }
  std::array<uint32_t, gpu::kMaxParameterWords> words{};
  std::ranges::copy(dispatch.parameters, words.begin());
  arguments[count] = words.data();

  const auto [x, y, z] = dispatch.groups;
  if (x == 0 || y == 0 || z == 0) return;
  context_->check(api().cuLaunchKernel(function_, x, y, z, group_size_[0], group_size_[1], group_size_[2], 0,
                                       stream, arguments.data(), nullptr),
                  action_);
}

}  // namespace sinew::cuda
