#include "backends/cuda/frame_access.h"

namespace sinew::cuda {
namespace {

size_t round_up(size_t bytes, size_t step) { return (bytes + step - 1) / step * step; }

/// How many samples cover that many pixels, when subsampled by a power of two.
int samples_of(int pixels, int shift) { return (pixels + (1 << shift) - 1) >> shift; }

/// Puts a kernel between the earlier and the later work of its frames' streams. If one of the frames has no
/// stream, nobody downstream could wait for the kernel, so this does.
std::function<void(const gpu::Submission&)> in_turn(Device& device, CUstream_st* one, CUstream_st* other) {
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

gpu::DeviceFrame FrameAccess::read(const FramePlanes& source, Size size, gpu::Backend& backend) {
  Device& device = device_of(backend);
  gpu::DeviceFrame result{.handover = {.submit = in_turn(device, source.stream, source.stream)}};
  // Kernels take at most two textures.
  result.is_copy = source.textures[2] != nullptr;
  const FramePlanes readable = result.is_copy ? scratch_for(size, backend) : source;
  if (result.is_copy) result.handover.before = copies(source, readable, size, {0, size.height}, device);
  result.image = image_of(readable, size, device);
  return result;
}

gpu::DeviceFrame FrameAccess::write(const FramePlanes* from, const FramePlanes& target, Size size,
                                    Interval rows, gpu::Backend& backend) {
  Device& device = device_of(backend);
  const bool is_new = from && from != &target;
  const FramePlanes& source = is_new ? *from : target;
  const bool is_array = target.planes[0].array != nullptr;
  const FramePlanes canvas = is_array ? scratch_for(size, backend) : target;
  if (from != &target) rows = {0, size.height};

  gpu::DeviceFrame result{image_of(canvas, size, device),
                          {.submit = in_turn(device, source.stream, target.stream)}};
  if (is_new || (from && is_array)) result.handover.before = copies(source, canvas, size, rows, device);
  if (is_array) result.handover.after = copies(canvas, target, size, rows, device);
  return result;
}

Size FrameAccess::extent_of(int plane, Size size) const {
  const auto& components = format_.components;
  const Component& first = *std::ranges::find(components, plane, &Component::plane);
  // A packed YUV row ends with a whole pair of pixels.
  const int pixels = plane_count() == 1
                         ? samples_of(size.width, components[1].shift_x) << components[1].shift_x
                         : size.width;
  return {samples_of(pixels, first.shift_x) * first.step, samples_of(size.height, first.shift_y)};
}

gpu::DeviceImage FrameAccess::image_of(const FramePlanes& frame, Size size, Device& device) const {
  gpu::DeviceImage image{format_, colorimetry_, size};
  if (frame.textures[0]) {
    for (int plane = 0; plane < plane_count(); ++plane) image.planes[plane].texture = frame.textures[plane];
    return image;
  }
  // Kernels find the second and the third plane through one binding.
  for (const auto& [first, end] : {std::pair{0, 1}, {1, plane_count()}}) {
    Address low = ~Address{0};
    Address high = 0;
    for (int plane = first; plane < end; ++plane) {
      const Plane& rows = frame.planes[plane];
      const Size extent = extent_of(plane, size);
      low = std::min(low, rows.address / 16 * 16);
      high = std::max(high, rows.address + rows.stride * (extent.height - 1) + extent.width);
    }
    const auto buffer = first < end ? device.wrap_buffer(low, round_up(high - low, 4), nullptr) : nullptr;
    for (int plane = first; plane < end; ++plane) {
      image.planes[plane] = {buffer, frame.planes[plane].address - low,
                             static_cast<int>(frame.planes[plane].stride)};
    }
  }
  return image;
}

/// Only frames that have no stream use it, and those are waited for, so it is idle here.
FramePlanes FrameAccess::scratch_for(Size size, gpu::Backend& backend) {
  FramePlanes scratch;
  size_t bytes = 0;
  for (int plane = 0; plane < plane_count(); ++plane) {
    const Size extent = extent_of(plane, size);
    scratch.planes[plane] = {.address = bytes, .stride = round_up(extent.width, 256)};
    bytes += scratch.planes[plane].stride * extent.height;
  }
  if (!scratch_ || scratch_->size() < bytes) scratch_ = backend.allocate_buffer(bytes, gpu::Memory::Device);
  for (Plane& plane : scratch.planes) plane.address += device_of(backend).address_of(*scratch_);
  return scratch;
}

std::vector<gpu::Command> FrameAccess::copies(const FramePlanes& from, const FramePlanes& to, Size size,
                                              Interval rows, Device& device) const {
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

}  // namespace sinew::cuda
