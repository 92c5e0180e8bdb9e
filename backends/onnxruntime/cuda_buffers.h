#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/cuda/cuda.h"
#include "backends/onnxruntime/model.h"

namespace sinew::onnxruntime {

/// A model's inputs and outputs in a GPU's memory, and the stream on which the model runs.
///
/// ONNX Runtime works in the GPU's primary context, and GStreamer's frames lie in a context of their own. So
/// a converted frame is copied across, within the GPU. That also gives the model the same addresses in every
/// inference, as a CUDA graph needs.
class CudaBuffers {
 public:
  /// Tensors come from `frames`, and go back there.
  CudaBuffers(std::shared_ptr<cuda::Device> frames, int device, std::span<const TensorType> inputs,
              std::span<const TensorType> outputs);

  CUstream_st* stream() const { return device_->stream(gpu::Lane::Inference); }
  Values& inputs() { return inputs_.values; }
  Values& outputs() { return outputs_.values; }

  /// Puts copies of the tensors on the stream, after the work that makes them. It does not wait.
  void write_inputs(std::span<const Tensor> tensors);
  /// Waits for the stream.
  void read_outputs(std::span<const Tensor> tensors);
  void wait() { done_->wait(); }

 private:
  struct Side {
    std::vector<std::shared_ptr<gpu::Buffer>> on_device;
    /// Made when a tensor first lies on the host.
    std::vector<std::shared_ptr<gpu::Buffer>> staging;
    Values values;
    std::unique_ptr<gpu::CommandList> copies;
  };

  void allocate(Side& side, std::span<const TensorType> types, const Memory& memory);
  const std::shared_ptr<gpu::Buffer>& staging(Side& side, size_t index, gpu::Memory memory);
  cuda::PeerAddress address_of(const Tensor& tensor) const;
  cuda::PeerAddress address_of(const gpu::Buffer& own) const;
  void submit(Side& side);

  std::shared_ptr<cuda::Device> frames_;
  std::shared_ptr<cuda::Device> device_;
  Side inputs_;
  Side outputs_;
  std::vector<gpu::Command> commands_;
  std::vector<gpu::Fence*> after_;
  /// Last, so that it waits for the stream before anything is freed.
  std::shared_ptr<gpu::Fence> done_ = device_->create_fence();
};

}  // namespace sinew::onnxruntime
