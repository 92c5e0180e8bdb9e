#include "backends/gpu/context.h"
#include "backends/gpu/frames/device_grids.h"
#include "backends/gpu/frames/frame_kernels.h"

namespace sinew::gpu {
namespace {

constexpr int kShowGroupSize = 64;

bool kernel_reads(DType dtype) {
  return dtype == DType::Float32 || (!is_float(dtype) && size_of(dtype) <= 4);
}

void check_target(const DeviceImage& image, const Traits& device) {
  const DevicePlane& plane = image.planes[0];
  if (image.format.model != ColorModel::Rgb || image.format.components[0].step != 4 || !plane.buffer ||
      plane.offset % 4 != 0 || plane.stride % 4 != 0 || !is_addressable(image, device.limits)) {
    fail(ErrorKind::Frame, device.name,
         ": a tensor can only be shown as aligned four-byte RGB pixels, in at most ",
         device.limits.binding_bytes, " bytes");
  }
}

}  // namespace

std::shared_ptr<Fence> FrameKernels::show(const Tensor& given, const TensorLevels& levels,
                                          const DeviceImage& image, Handover handover) {
  check_target(image, backend()->device()->traits());
  const int channels = picture_channels(given.shape(), levels.channels_first, image.size);
  const Tensor tensor = kernel_reads(given.dtype()) ? given : backend()->download(given).as(DType::Float32);

  Table& table = launcher_.begin();
  Binding source;
  if (tensor.on_host()) {
    table.add_bytes({tensor.data(), tensor.bytes()});
  } else {
    source = whole(storage_of(tensor, *backend()->device()).buffer);
    // Its pool would otherwise hand it to the next inference.
    handover.held = std::make_shared<std::pair<Tensor, std::shared_ptr<void>>>(tensor, handover.held);
  }

  const DevicePlane& plane = image.planes[0];
  const auto shift = [&](int channel) { return 8 * levels.component(image.format, channel).offset; };
  const int pixels = image.size.width * image.size.height;
  const int channel_step = channels == 1 ? 0 : levels.channels_first ? pixels : 1;
  const DType dtype = tensor.dtype();
  const bool is_signed = dtype == DType::Int8 || dtype == DType::Int16 || dtype == DType::Int32;
  launcher_.dispatch(
      {.file = "frame_show.kernel",
       .slots = {Slot::Buffer, Slot::Buffer},
       .group_size = {kShowGroupSize, 1, 1}},
      {source, binding_of(plane)},
      parameter_words(pixels, image.size.width, plane.offset / 4, plane.stride / 4,
                      levels.channels_first ? 1 : channels, channel_step,
                      tensor.on_host() ? 0 : tensor.offset(), size_of(dtype), is_float(dtype), is_signed,
                      shift(0), shift(1), shift(2), levels.scale[0], levels.scale[1], levels.scale[2],
                      levels.offset[0], levels.offset[1], levels.offset[2]),
      (pixels + kShowGroupSize - 1) / kShowGroupSize);
  return launcher_.submit(std::move(handover));
}

}  // namespace sinew::gpu
