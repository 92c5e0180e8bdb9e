#include "backends/gpu/frames/tensor_target.h"

#include <cstring>
#include <utility>

#include "backends/gpu/context.h"
#include "core/image/exposure.h"

namespace sinew::gpu {
namespace {

/// Where a plane starts when all lie one after another. The one after the last gives their size.
size_t packed_offset(const FrameLayout& layout, int plane) {
  return plane == 0 ? 0 : packed_offset(layout, plane - 1) + (layout.bytes_of(plane - 1) + 15) / 16 * 16;
}

/// The kernel that wrote it must be complete.
Tensor on_host(const Tensor& readback) {
  Tensor copy(readback.type());
  with_mapped(*device_storage(readback)->buffer, Access::Read,
              [&](const std::byte* from) { std::memcpy(copy.data(), from, copy.bytes()); });
  return copy;
}

}  // namespace

TensorTarget::TensorTarget(std::shared_ptr<sinew::Backend> backend)
    : backend_(std::move(backend)),
      gpu_(as_gpu(backend_)),
      kernels_(gpu_),
      on_device_([this](size_t bytes) { return backend_->allocate(bytes); }),
      readbacks_([this](size_t bytes) {
        return gpu_->storage_in(gpu_->allocate_buffer(bytes, Memory::Readback));
      }) {}

Tensor TensorTarget::convert(const Image& image, const Conversion& conversion) {
  Sampling sampling = conversion.sampling;
  if (Thumbnails* wanted = conversion.thumbnails) {
    const size_t count = wanted->to_stored.size();
    Tensor made = on_host_.take(thumbnails_type(count));
    converter_.convert(image, conversion.visible, wanted->to_stored, {}, made);
    if (wanted->level_exposure) sampling.gain = exposure_gain(made.part(0, static_cast<int64_t>(count)));
    wanted->collect = [made] { return made; };
  }
  Tensor tensor = on_host_.take(conversion.type);
  converter_.convert(image, conversion.visible, conversion.tensor_to_stored, sampling, tensor,
                     conversion.windows);
  return tensor;
}

Tensor TensorTarget::convert(const DeviceImage& image, const Conversion& conversion, Handover handover) {
  ThumbnailTarget thumbnails;
  if (Thumbnails* wanted = conversion.thumbnails) {
    const Tensor readback = readbacks_.take(thumbnails_type(wanted->to_stored.size()));
    thumbnails = {wanted->to_stored, wanted->level_exposure, device_storage(readback)->buffer};
    wanted->collect = [readback] { return on_host(readback); };
    ++conversion.counters->readbacks;
  }
  Tensor tensor = on_device_.take(conversion.type);
  kernels_.convert(image, conversion.visible, conversion.tensor_to_stored, conversion.sampling, tensor,
                   std::move(handover), conversion.windows, thumbnails);
  return tensor;
}

Tensor TensorTarget::convert_copy(DeviceImage image, const FrameLayout& layout,
                                  const Conversion& conversion) {
  make_room(copy_, Memory::Device, layout);
  Handover handover;
  for (int index = 0; index < layout.planes; ++index) {
    DevicePlane& plane = image.planes[index];
    const Binding copy{copy_, packed_offset(layout, index), layout.bytes_of(index)};
    handover.before.emplace_back(Copy{{plane.buffer, plane.offset, copy.bytes}, copy});
    plane = {copy.buffer, copy.offset, plane.stride};
  }
  return convert(image, conversion, std::move(handover));
}

Tensor TensorTarget::convert_copy(const Image& image, const FrameLayout& layout,
                                  const Conversion& conversion) {
  if (const auto fence = std::exchange(staging_read_, nullptr)) fence->wait();
  make_room(staging_, Memory::Pinned, layout);
  DeviceImage staged{image.format, image.colorimetry, image.size};
  with_mapped(*staging_, Access::Write, [&](std::byte* to) {
    for (int plane = 0; plane < layout.planes; ++plane) {
      staged.planes[plane] = {staging_, packed_offset(layout, plane), layout.strides[plane]};
      std::memcpy(to + staged.planes[plane].offset, image.planes[plane].data, layout.bytes_of(plane));
    }
  });
  Tensor tensor = convert_copy(std::move(staged), layout, conversion);
  staging_read_ = device_storage(tensor)->written;
  return tensor;
}

void TensorTarget::make_room(std::shared_ptr<Buffer>& buffer, Memory memory, const FrameLayout& layout) {
  const size_t bytes = packed_offset(layout, layout.planes);
  if (!buffer || buffer->size() < bytes) buffer = gpu_->allocate_buffer(bytes, memory);
}

}  // namespace sinew::gpu
