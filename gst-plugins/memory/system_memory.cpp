#include "gst-plugins/memory/system_memory.h"

#include "gst-plugins/video/mapped_frame.h"

namespace sinew::gst {

void SystemMemory::convert(GstBuffer* frame, const Conversion& conversion, FrameCounters& /*counters*/) {
  const MappedFrame mapped(frame, format_, GST_MAP_READ);
  converter_.convert(mapped.image(), conversion.visible, conversion.tensor_to_stored, conversion.sampling,
                     conversion.tensor);
}

Buffer SystemMemory::paint(Buffer frame, const DrawList& list, FrameCounters& counters) {
  if (!can_draw_in_place(frame.get())) {
    frame = copy_of(frame.get());
    ++counters.copies;
  }
  sinew::paint(list, MappedFrame(frame.get(), format_, GST_MAP_READWRITE).image());
  return frame;
}

Buffer SystemMemory::copy_of(GstBuffer* frame) {
  const MappedFrame source(frame, format_, GST_MAP_READ);
  Buffer copy = copies_.take(GST_VIDEO_INFO_FORMAT(&format_.info), source.image().size);
  copy_frame_details(frame, copy.get());
  source.copy_to(MappedFrame(copy.get(), format_, GST_MAP_WRITE));
  return copy;
}

}  // namespace sinew::gst
