#include "backends/onnxruntime/cuda_buffers.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/gpu/backend.h"
#include "backends/modules.h"

namespace sinew::onnxruntime {

CudaBuffers::CudaBuffers(std::shared_ptr<cuda::Device> frames, int device, std::span<const TensorType> inputs,
                         std::span<const TensorType> outputs)
    : frames_(std::move(frames)),
      device_(std::static_pointer_cast<cuda::Device>(load_driver("cuda").open(device))) {
  const Memory memory = cuda_memory(device);
  allocate(inputs_, inputs, memory);
  allocate(outputs_, outputs, memory);
}

void CudaBuffers::allocate(Side& side, std::span<const TensorType> types, const Memory& memory) {
  for (const TensorType& type : types) {
    // CUDA has no empty buffers.
    side.on_device.push_back(device_->allocate(std::max<size_t>(type.bytes(), 1), gpu::Memory::Device));
    side.values.add(memory, type, reinterpret_cast<void*>(device_->address_of(*side.on_device.back())));
  }
  side.staging.resize(types.size());
  side.copies = device_->create_list(gpu::ListUse::Once);
}

const std::shared_ptr<gpu::Buffer>& CudaBuffers::staging(Side& side, size_t index, gpu::Memory memory) {
  if (!side.staging[index]) side.staging[index] = device_->allocate(side.on_device[index]->size(), memory);
  return side.staging[index];
}

cuda::PeerAddress CudaBuffers::address_of(const Tensor& tensor) const {
  return {frames_->context(),
          frames_->address_of(*gpu::storage_of(tensor, *frames_).buffer) + tensor.offset()};
}

cuda::PeerAddress CudaBuffers::address_of(const gpu::Buffer& own) const {
  return {device_->context(), device_->address_of(own)};
}

void CudaBuffers::submit(Side& side) {
  side.copies->record(commands_);
  device_->submit({gpu::Lane::Inference, std::array{side.copies.get()}, after_, done_.get()});
}

void CudaBuffers::write_inputs(std::span<const Tensor> tensors) {
  commands_.clear();
  after_.clear();
  for (size_t index = 0; index < tensors.size(); ++index) {
    const Tensor& tensor = tensors[index];
    const std::shared_ptr<gpu::Buffer>& buffer = inputs_.on_device[index];
    if (tensor.on_host()) {
      const std::shared_ptr<gpu::Buffer>& pinned = staging(inputs_, index, gpu::Memory::Pinned);
      std::copy_n(tensor.data(), tensor.bytes(), pinned->map(gpu::Access::Write));
      pinned->unmap();
      commands_.emplace_back(gpu::Copy{{pinned, 0, tensor.bytes()}, {buffer, 0, tensor.bytes()}});
    } else {
      commands_.emplace_back(
          device_->peer_copy_command(address_of(tensor), address_of(*buffer), tensor.bytes()));
      after_.push_back(gpu::device_storage(tensor)->written.get());
    }
  }
  submit(inputs_);
}

void CudaBuffers::read_outputs(std::span<const Tensor> tensors) {
  commands_.clear();
  after_.clear();
  for (size_t index = 0; index < tensors.size(); ++index) {
    const Tensor& tensor = tensors[index];
    const std::shared_ptr<gpu::Buffer>& buffer = outputs_.on_device[index];
    if (tensor.on_host()) {
      commands_.emplace_back(gpu::Copy{{buffer, 0, tensor.bytes()},
                                       {staging(outputs_, index, gpu::Memory::Readback), 0, tensor.bytes()}});
    } else {
      commands_.emplace_back(
          device_->peer_copy_command(address_of(*buffer), address_of(tensor), tensor.bytes()));
    }
  }
  submit(outputs_);
  wait();
  for (size_t index = 0; index < tensors.size(); ++index) {
    if (!tensors[index].on_host()) continue;
    gpu::Buffer& readback = *outputs_.staging[index];
    std::copy_n(readback.map(gpu::Access::Read), tensors[index].bytes(), tensors[index].data());
    readback.unmap();
  }
}

}  // namespace sinew::onnxruntime
