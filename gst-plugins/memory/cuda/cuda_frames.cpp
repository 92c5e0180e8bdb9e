#include "gst-plugins/memory/cuda/cuda_frames.h"

namespace sinew::gst {
namespace {

cuda::Device& device_of(gpu::Backend& backend) { return static_cast<cuda::Device&>(*backend.device()); }

/// Puts a kernel between the earlier and the later work of its frames' streams. If one of the frames has no
/// stream, nobody downstream could wait for the kernel, so this does.
std::function<void(const gpu::Submission&)> in_turn(cuda::Device& device, CUstream_st* one,
                                                    CUstream_st* other) {
  return [&device, streams = std::array{one, other}](const gpu::Submission& submission) {
    const auto distinct = std::span(streams).first(streams[0] == streams[1] ? 1 : 2);
    CUstream_st* ours = device.stream(submission.lane);
    for (CUstream_st* stream : distinct) {
      if (stream) device.order(stream, ours);
    }
    device.submit(submission);
    for (CUstream_st* stream : distinct) {
      if (stream) {
        device.order(ours, stream);
      } else {
        submission.signal->wait();
      }
    }
  };
}

}  // namespace

DeviceFrame CudaFrames::read(GstBuffer* frame, Size size, gpu::Backend& backend) {
  cuda::Device& device = device_of(backend);
  const CudaPlanes source = open(frame, size, GST_MAP_READ, device);
  DeviceFrame result{.handover = {.submit = in_turn(device, source.stream, source.stream)}};
  // Kernels take at most two textures.
  result.is_copy = source.textures[2] != nullptr;
  const CudaPlanes readable = result.is_copy ? scratch_for(size, backend) : source;
  if (result.is_copy) result.handover.before = copies(source, readable, size, {0, size.height}, device);
  result.image = image_of(readable, size, device);
  return result;
}

DeviceFrame CudaFrames::write(GstBuffer* from, GstBuffer* to, Size size, const PixelBox& part,
                              gpu::Backend& backend) {
  cuda::Device& device = device_of(backend);
  const CudaPlanes target = open(to, size, GST_MAP_READWRITE, device);
  const bool is_new = from && from != to;
  const CudaPlanes source = is_new ? open(from, size, GST_MAP_READ, device) : target;
  const bool is_array = target.planes[0].array != nullptr;
  const CudaPlanes canvas = is_array ? scratch_for(size, backend) : target;
  const Interval rows = from == to ? part.y : Interval{0, size.height};

  DeviceFrame result{image_of(canvas, size, device),
                     {.submit = in_turn(device, source.stream, target.stream)}};
  if (is_new || (from && is_array)) result.handover.before = copies(source, canvas, size, rows, device);
  if (is_array) result.handover.after = copies(canvas, target, size, rows, device);
  return result;
}

Size CudaFrames::extent_of(int plane, Size size) const {
  const auto& components = format_.pixels.components;
  const Component& first = *std::ranges::find(components, plane, &Component::plane);
  // A packed YUV row ends with a whole pair of pixels.
  const int pixels = plane_count() == 1 ? GST_ROUND_UP_N(size.width, 1 << components[1].shift_x) : size.width;
  return {GST_VIDEO_SUB_SCALE(first.shift_x, pixels) * first.step,
          GST_VIDEO_SUB_SCALE(first.shift_y, size.height)};
}

void CudaFrames::fail_to_match(const char* memory, Size size) const {
  fail("a frame in ", memory, " does not match its caps, which say ", size.width, "x", size.height, " ",
       info().finfo->name);
}

gpu::DeviceImage CudaFrames::image_of(const CudaPlanes& frame, Size size, cuda::Device& device) const {
  gpu::DeviceImage image{format_.pixels, format_.colorimetry, size};
  if (frame.textures[0]) {
    for (int plane = 0; plane < plane_count(); ++plane) image.planes[plane].texture = frame.textures[plane];
    return image;
  }
  // Kernels find the second and the third plane through one binding.
  for (const auto& [first, end] : {std::pair{0, 1}, {1, plane_count()}}) {
    cuda::Address low = ~cuda::Address{0};
    cuda::Address high = 0;
    for (int plane = first; plane < end; ++plane) {
      const cuda::Plane& rows = frame.planes[plane];
      const Size extent = extent_of(plane, size);
      low = std::min(low, rows.address / 16 * 16);
      high = std::max(high, rows.address + rows.stride * (extent.height - 1) + extent.width);
    }
    const auto buffer = first < end ? device.wrap_buffer(low, GST_ROUND_UP_4(high - low), nullptr) : nullptr;
    for (int plane = first; plane < end; ++plane) {
      image.planes[plane] = {buffer, frame.planes[plane].address - low,
                             static_cast<int>(frame.planes[plane].stride)};
    }
  }
  return image;
}

/// Only frames that have no stream use it, and those are waited for, so it is idle here.
CudaPlanes CudaFrames::scratch_for(Size size, gpu::Backend& backend) {
  CudaPlanes scratch;
  size_t bytes = 0;
  for (int plane = 0; plane < plane_count(); ++plane) {
    const Size extent = extent_of(plane, size);
    scratch.planes[plane] = {.address = bytes,
                             .stride = GST_ROUND_UP_N(static_cast<size_t>(extent.width), 256)};
    bytes += scratch.planes[plane].stride * extent.height;
  }
  if (!scratch_ || scratch_->size() < bytes) scratch_ = backend.allocate_buffer(bytes, gpu::Memory::Device);
  for (cuda::Plane& plane : scratch.planes) plane.address += device_of(backend).address_of(*scratch_);
  return scratch;
}

std::vector<gpu::Command> CudaFrames::copies(const CudaPlanes& from, const CudaPlanes& to, Size size,
                                             Interval rows, cuda::Device& device) const {
  std::vector<gpu::Command> commands;
  for (int plane = 0; plane < plane_count(); ++plane) {
    // Subsampled rows are rounded up, so this is the row that holds the first pixel.
    const size_t first = extent_of(plane, {1, rows.begin + 1}).height - 1;
    const Size extent = extent_of(plane, {size.width, rows.end});
    commands.emplace_back(
        device.copy_command({from.planes[plane], to.planes[plane], static_cast<size_t>(extent.width), first,
                             extent.height - first}));
  }
  return commands;
}

}  // namespace sinew::gst
