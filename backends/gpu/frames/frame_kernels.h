#pragma once

#include "backends/gpu/frames/device_image.h"
#include "backends/gpu/frames/launcher.h"
#include "core/image/convert.h"
#include "core/image/draw_list.h"
#include "core/image/tensor_image.h"

namespace sinew::gpu {

/// Thumbnails to be made in the same submission as a tensor.
struct ThumbnailTarget {
  /// One for each thumbnail.
  std::span<const Affine> to_stored;
  /// The first thumbnail decides the tensor's gain, with no word from the host.
  bool level_exposure = false;
  /// Where the host will read them.
  std::shared_ptr<Buffer> readback;
};

/// What core/image does to frames, on any device. Each call makes one submission in Lane::Frames, on the
/// calling thread, and gives the fence that it signals. One thread uses it at a time.
class FrameKernels {
 public:
  explicit FrameKernels(std::shared_ptr<Backend> backend) : launcher_(std::move(backend)) {}

  const std::shared_ptr<Backend>& backend() const { return launcher_.backend(); }

  /// As Converter::convert, into a tensor on the device. The fence is the tensor's `written`.
  std::shared_ptr<Fence> convert(const DeviceImage& image, const Rect& visible,
                                 std::span<const Affine> tensor_to_stored, const Sampling& sampling,
                                 const Tensor& tensor, Handover handover = {},
                                 std::span<const Rect> windows = {}, const ThumbnailTarget& thumbnails = {});
  /// As sinew::paint, on planes in buffers. It changes nothing outside `painted_part`.
  std::shared_ptr<Fence> paint(const DrawList& list, const DeviceImage& image, Handover handover = {});
  /// As tensor_to_image, into a buffer of four-byte pixels. A tensor on the host is uploaded, and one on
  /// the device must be complete.
  std::shared_ptr<Fence> show(const Tensor& tensor, const TensorLevels& levels, const DeviceImage& image,
                              Handover handover = {});

 private:
  Launcher launcher_;
  std::shared_ptr<Buffer> thumbnails_;
};

/// Whether the kernels can address the image's planes on this device.
bool is_addressable(const DeviceImage& image, const Limits& limits);

/// For building the programs ahead of the first frame.
KernelSpec convert_kernel(bool from_textures);
KernelSpec exposure_kernel();
KernelSpec paint_kernel();
KernelSpec block_means_kernel();

}  // namespace sinew::gpu
