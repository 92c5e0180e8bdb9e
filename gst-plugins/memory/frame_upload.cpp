#include "gst-plugins/memory/frame_upload.h"

#include <cstring>
#include <utility>

#include "backends/gpu/context.h"
#include "backends/gpu/frames/memory_choice.h"

namespace sinew::gst {
namespace {

/// Where a plane starts when all lie one after another. The one after the last gives their size.
size_t packed_offset(const FrameLayout& layout, int plane) {
  return plane == 0 ? 0 : packed_offset(layout, plane - 1) + GST_ROUND_UP_16(layout.bytes_of(plane - 1));
}

}  // namespace

Tensor FrameUpload::convert(const ClaimedFrame& frame, const FrameLayout& layout,
                            const Conversion& conversion, TensorTarget& target) {
  return convert(frame.image(), layout, conversion, target);
}

Tensor FrameUpload::convert(const MappedFrame& frame, const FrameLayout& layout, const Conversion& conversion,
                            TensorTarget& target) {
  if (const auto fence = std::exchange(staging_read_, nullptr)) fence->wait();
  make_room(staging_, gpu::Memory::Pinned, packed_offset(layout, layout.planes), target);
  const Image& source = frame.image();
  gpu::DeviceImage staged{source.format, source.colorimetry, source.size};
  gpu::with_mapped(*staging_, gpu::Access::Write, [&](std::byte* to) {
    for (int plane = 0; plane < layout.planes; ++plane) {
      staged.planes[plane] = {staging_, packed_offset(layout, plane), layout.strides[plane]};
      std::memcpy(to + staged.planes[plane].offset, source.planes[plane].data, layout.bytes_of(plane));
    }
  });
  Tensor tensor = convert(std::move(staged), layout, conversion, target);
  staging_read_ = gpu::device_storage(tensor)->written;
  return tensor;
}

Tensor FrameUpload::convert(gpu::DeviceImage image, const FrameLayout& layout, const Conversion& conversion,
                            TensorTarget& target) {
  make_room(on_device_, gpu::Memory::Device, packed_offset(layout, layout.planes), target);
  gpu::Handover handover;
  for (int index = 0; index < layout.planes; ++index) {
    gpu::DevicePlane& plane = image.planes[index];
    const gpu::Binding copy{on_device_, packed_offset(layout, index), layout.bytes_of(index)};
    handover.before.emplace_back(gpu::Copy{{plane.buffer, plane.offset, copy.bytes}, copy});
    plane = {copy.buffer, copy.offset, plane.stride};
  }
  return target.convert(image, conversion, std::move(handover));
}

void FrameUpload::make_room(std::shared_ptr<gpu::Buffer>& buffer, gpu::Memory memory, size_t bytes,
                            const TensorTarget& target) {
  if (std::exchange(backend_, target.gpu()) != target.gpu()) on_device_ = staging_ = nullptr;
  if (!buffer || buffer->size() < bytes) buffer = backend_->allocate_buffer(bytes, memory);
}

gpu::Memory fastest_memory(const std::shared_ptr<gpu::Backend>& backend, const VideoFormat& format,
                           Size tensor) {
  const GstVideoInfo& info = format.info;
  gpu::FrameJob job{{format.pixels, format.colorimetry, {info.width, info.height}}, info.size, tensor};
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); ++plane) {
    job.image.planes[plane] = {.offset = info.offset[plane], .stride = info.stride[plane]};
  }
  return gpu::choose_frame_memory(backend, job);
}

}  // namespace sinew::gst
