#include "gst-plugins/memory/system_memory.h"

#include <utility>

#include "gst-plugins/element/element.h"
#include "gst-plugins/memory/claimed_frame.h"
#include "gst-plugins/memory/frame_use.h"
#include "gst-plugins/memory/mapped_allocator.h"
#include "gst-plugins/video/mapped_frame.h"

namespace sinew::gst {

bool SystemMemory::propose_allocation(GstQuery* query, const gpu::TensorTarget& target) {
  if (must_be_dmabuf_ || target.frame_memory == gpu::Memory::Device) return false;
  offer_allocator(query, make_mapped_allocator(target.gpu(), target.frame_memory).get());
  return true;
}

Tensor SystemMemory::convert(GstBuffer* frame, const Conversion& conversion, gpu::TensorTarget& target) {
  FrameCounters& counters = *conversion.counters;
  if (target.gpu()) {
    if (ClaimedFrame claimed(frame, format_, target.gpu()); claimed) {
      const bool is_copied = target.frame_memory == gpu::Memory::Pinned && !is_dmabuf(frame);
      counters.uploads += is_copied;
      Tensor tensor = is_copied ? target.convert_copy(claimed.image(), layout_of(frame, format_), conversion)
                                : target.convert(claimed.image(), conversion);
      claimed.release_after(gpu::device_storage(tensor)->written);
      return tensor;
    }
  }
  // Cameras hand out DMA-BUFs under plain caps too, and for the CPU those are ordinary frames.
  counters.downloads += must_be_dmabuf_ || (target.gpu() && is_dmabuf(frame));
  const MappedFrame mapped(frame, format_, GST_MAP_READ);
  if (!target.gpu() || target.frame_memory != gpu::Memory::Device)
    return target.convert(mapped.image(), conversion);
  ++counters.uploads;
  return target.convert_copy(mapped.image(), layout_of(frame, format_), conversion);
}

Buffer SystemMemory::paint(Buffer frame, const DrawList& list, FrameCounters& counters) {
  if (!can_draw_in_place(frame.get())) {
    frame = copy_of(frame.get());
    ++counters.copies;
  } else if (paint_by_kernel(frame.get(), list)) {
    return frame;
  }
  counters.downloads += must_be_dmabuf_;
  sinew::paint(list, MappedFrame(frame.get(), format_, GST_MAP_READWRITE).image());
  return frame;
}

bool SystemMemory::paint_by_kernel(GstBuffer* frame, const DrawList& list) {
  if (kernels_have_failed_) return false;
  ClaimedFrame claimed(frame, format_, nullptr);
  if (!claimed) return false;
  try {
    if (!kernels_ || kernels_->backend() != claimed.backend())
      kernels_ = std::make_unique<gpu::FrameKernels>(claimed.backend());
    claimed.release_after(kernels_->paint(list, claimed.image()));
  } catch (const Error& error) {
    // Whether the stream may go on without the device is for `infer` to say.
    GST_ELEMENT_WARNING(element_, RESOURCE, FAILED, ("%s\nDrawing with the CPU", error.what()), (nullptr));
    kernels_have_failed_ = true;
  }
  return !kernels_have_failed_;
}

Buffer SystemMemory::show(const Picture& picture, GstBuffer* /*origin*/, FrameCounters& /*counters*/) {
  Buffer frame = own_frames_.take({format_.info.width, format_.info.height});
  const Tensor& tensor = picture.tensor;
  tensor_to_image(tensor.on_host() ? tensor : gpu::as_gpu(picture.backend)->download(tensor), picture.levels,
                  MappedFrame(frame.get(), format_, GST_MAP_WRITE).image());
  return frame;
}

// Only a driver can make a DMA-BUF that suits the next device, so the copies are in system memory. Plain caps
// are true of those, and of the linear DMA-BUFs that may still pass between them.
void SystemMemory::switch_to_plain_caps() {
  const Object<GstPad> pad(gst_element_get_static_pad(element_, "src"));
  const Caps plain(gst_video_info_to_caps(&format_.info));
  if (!gst_pad_peer_query_accept_caps(pad.get(), plain.get())) {
    fail(ErrorKind::Pipeline,
         "a decoder or another branch still uses this DMA-BUF, so the drawing goes on a copy in system "
         "memory, which the next element refuses; remove memory:DMABuf from the caps after the overlay");
  }
  gst_pad_push_event(pad.get(), gst_event_new_caps(plain.get()));
}

Buffer SystemMemory::copy_of(GstBuffer* frame) {
  if (must_be_dmabuf_ && !std::exchange(has_plain_caps_, true)) switch_to_plain_caps();
  const MappedFrame source(frame, format_, GST_MAP_READ);
  Buffer copy = own_frames_.take(source.image().size);
  copy_frame_details(frame, copy.get());
  source.copy_to(MappedFrame(copy.get(), format_, GST_MAP_WRITE));
  return copy;
}

}  // namespace sinew::gst
