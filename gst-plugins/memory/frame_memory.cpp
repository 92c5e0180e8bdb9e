#include "gst-plugins/memory/frame_memory.h"

#include <gst/allocators/allocators.h>

#include "backends/modules.h"
#include "gst-plugins/memory/device_memory.h"
#include "gst-plugins/memory/system_memory.h"

namespace sinew::gst {
namespace {

constexpr std::array kDeviceKinds{
    DeviceKind{"memory:VulkanImage", "vulkan", "-frames", "{ RGBA, BGRA, NV12 }", "{ BGRA, RGBA }"},
    DeviceKind{"memory:CUDAMemory", "cuda", "-frames", SINEW_SYSTEM_FORMATS, "{ RGBA, BGRA, RGBx, BGRx }"},
    DeviceKind{"memory:NVMM", "cuda", "-nvmm", "{ NV12, I420, P010_10LE, RGBA, BGRx, UYVY, YUY2, YVYU }",
               "RGBA"},
    DeviceKind{"memory:GLMemory", "gl", "-frames",
               "{ RGBA, BGRA, RGBx, BGRx, NV12, I420, YV12, Y42B, Y444, GRAY8 }", "RGBA",
               ", texture-target = (string) 2D"},
};

bool has_feature(const GstCaps* caps, const char* feature) {
  return gst_caps_features_contains(gst_caps_get_features(caps, 0), feature);
}

const DeviceKind* kind_of(const GstCaps* caps) {
  const auto kind = std::ranges::find_if(
      kDeviceKinds, [&](const DeviceKind& each) { return has_feature(caps, each.feature); });
  return kind == kDeviceKinds.end() ? nullptr : &*kind;
}

std::string caps_with(const char* feature, const char* formats) {
  return concat("video/x-raw(", feature, "), format = (string) ", formats,
                ", width = " GST_VIDEO_SIZE_RANGE ", height = " GST_VIDEO_SIZE_RANGE
                ", framerate = " GST_VIDEO_FPS_RANGE);
}

std::string caps_for(const char* system_formats, const char* DeviceKind::*formats) {
  std::string caps = caps_with(GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY, system_formats);
  for (const DeviceKind& kind : kDeviceKinds) {
    if (kind.*formats && !find_module(kind.backend, kind.module).empty())
      caps += "; " + caps_with(kind.feature, kind.*formats) + kind.fields;
  }
  return caps;
}

}  // namespace

std::unique_ptr<FrameMemory> FrameMemory::for_caps(GstElement* element, const GstCaps* caps) {
  if (const DeviceKind* kind = kind_of(caps)) return make_device_memory(*kind, element, caps);
  return std::make_unique<SystemMemory>(element, VideoFormat::from_caps(caps),
                                        has_feature(caps, GST_CAPS_FEATURE_MEMORY_DMABUF));
}

std::string paintable_caps() {
  return concat(caps_for(SINEW_SYSTEM_FORMATS, &DeviceKind::formats), "; ",
                caps_with(GST_CAPS_FEATURE_MEMORY_DMABUF, SINEW_SYSTEM_FORMATS), "; ",
                caps_with(GST_CAPS_FEATURE_MEMORY_DMABUF, "DMA_DRM"), ", drm-format = (string) ",
                linear_drm_formats());
}

std::string readable_caps() {
  return paintable_caps() +
         "; video/x-bayer, format = (string) { bggr, gbrg, grbg, rggb }, width = (int) [2, MAX], height = "
         "(int) [2, MAX]";
}

std::string showable_caps() {
  return caps_for("{ RGBx, BGRx, RGBA, BGRA, RGB, BGR }", &DeviceKind::shown_formats);
}

const char* device_feature_of(const GstCaps* caps) {
  const DeviceKind* kind = kind_of(caps);
  return kind ? kind->feature : nullptr;
}

}  // namespace sinew::gst
