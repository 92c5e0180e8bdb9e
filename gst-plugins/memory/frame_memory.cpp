#include "gst-plugins/memory/frame_memory.h"

#include "gst-plugins/memory/system_memory.h"

namespace sinew::gst {

std::unique_ptr<FrameMemory> FrameMemory::for_caps(GstElement* /*element*/, const GstCaps* caps) {
  return std::make_unique<SystemMemory>(VideoFormat::from_caps(caps));
}

std::string paintable_caps() { return GST_VIDEO_CAPS_MAKE(SINEW_SYSTEM_FORMATS); }

std::string readable_caps() {
  return paintable_caps() +
         "; video/x-bayer, format = (string) { bggr, gbrg, grbg, rggb }, width = (int) [2, MAX], height = "
         "(int) [2, MAX]";
}

}  // namespace sinew::gst
