#include "tests/gst-plugins/faults/frame_store.h"

#include <dlfcn.h>
#include <nvbufsurface.h>

#include <cstring>

#include "core/base/error.h"

#ifdef SINEW_HAVE_VULKAN_FRAMES
#include "gst-plugins/memory/vulkan/compat.h"
#endif
#include "tests/support/optional.h"

namespace sinew::test {
namespace {

size_t row_bytes(const GstVideoInfo& info, guint plane) {
  return static_cast<size_t>(GST_VIDEO_INFO_COMP_WIDTH(&info, plane)) *
         GST_VIDEO_INFO_COMP_PSTRIDE(&info, plane);
}

int row_count(const GstVideoInfo& info, guint plane) { return GST_VIDEO_INFO_COMP_HEIGHT(&info, plane); }

GstVideoInfo info_of(const GstVideoMeta& meta) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, meta.format, meta.width, meta.height);
  return info;
}

gst::Buffer described(GstBuffer* frame, GstVideoInfo& info) {
  gst_buffer_add_video_meta_full(frame, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT(&info), info.width,
                                 info.height, GST_VIDEO_INFO_N_PLANES(&info), info.offset, info.stride);
  return gst::Buffer(frame);
}

class CudaMemoryStore final : public FrameStore {
  const char* feature() const override { return "memory:CUDAMemory"; }

  gst::Buffer allocate(GstVideoInfo& info, GstAllocator* /*offered*/) override {
    const gst::Object<GstBufferPool> pool(
        find<GstBufferPool*(GstObject*)>("gst_cuda_buffer_pool_new")(context_.get()));
    GstStructure* config = gst_buffer_pool_get_config(pool.get());
    gst_buffer_pool_config_set_params(config, gst::Caps(gst_video_info_to_caps(&info)).get(), info.size, 0,
                                      0);
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    GstBuffer* frame = nullptr;
    if (!gst_buffer_pool_set_config(pool.get(), config) || !gst_buffer_pool_set_active(pool.get(), true) ||
        gst_buffer_pool_acquire_buffer(pool.get(), &frame, nullptr) != GST_FLOW_OK) {
      fail("cannot allocate CUDAMemory");
    }
    gst_buffer_pool_set_active(pool.get(), false);
    return gst::Buffer(frame);
  }

  template <typename Function>
  static Function* find(const char* name) {
    // The plugin sets the library up.
    if (!gst::Object<GstPlugin>(gst_plugin_load_by_name("nvcodec"))) fail("GStreamer lacks nvcodec");
    static void* const library = dlopen("libgstcuda-1.0.so.0", RTLD_NOW);
    return reinterpret_cast<Function*>(dlsym(library, name));
  }

  gst::Object<GstObject> context_{find<GstObject*(guint)>("gst_cuda_context_new")(0)};
};

class NvmmStore final : public FrameStore {
  const char* feature() const override { return "memory:NVMM"; }

  gst::Buffer allocate(GstVideoInfo& info, GstAllocator* /*offered*/) override {
    constexpr std::array kByPlanes{NVBUF_COLOR_FORMAT_RGBA, NVBUF_COLOR_FORMAT_NV12,
                                   NVBUF_COLOR_FORMAT_YUV420};
    NvBufSurfaceCreateParams wish{.width = static_cast<uint32_t>(info.width),
                                  .height = static_cast<uint32_t>(info.height),
                                  .colorFormat = kByPlanes.at(GST_VIDEO_INFO_N_PLANES(&info) - 1),
                                  .layout = NVBUF_LAYOUT_PITCH,
                                  .memType = NVBUF_MEM_SURFACE_ARRAY};
    NvBufSurface* surface = nullptr;
    NvBufSurfaceCreate(&surface, 1, &wish);
    const auto destroy = [](gpointer old) { NvBufSurfaceDestroy(static_cast<NvBufSurface*>(old)); };
    return described(gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_NO_SHARE, surface, sizeof *surface, 0,
                                                 sizeof *surface, surface, destroy),
                     info);
  }

  void visit_planes(GstBuffer* frame, GstVideoInfo& /*info*/, GstMapFlags /*access*/,
                    const PlaneVisitor& visit) override {
    GstMapInfo map;
    gst_buffer_map(frame, &map, GST_MAP_READ);
    const auto* surface = reinterpret_cast<const NvBufSurface*>(map.data);
    const NvBufSurfacePlaneParams& planes = surface->surfaceList[0].planeParams;
    for (guint plane = 0; plane < planes.num_planes; ++plane)
      visit(plane, stand_in_pixels(surface) + planes.offset[plane], planes.pitch[plane]);
    gst_buffer_unmap(frame, &map);
  }
};

#ifdef SINEW_HAVE_VULKAN_FRAMES
/// RGBA and NV12, in linear images that the host can map.
class VulkanImageStore final : public FrameStore {
 public:
  VulkanImageStore() {
    const gst::Object<GstVulkanInstance> instance(gst_vulkan_instance_new());
    if (!gst_vulkan_instance_open(instance.get(), nullptr)) fail("cannot open Vulkan");
    device_.reset(gst_vulkan_device_new_with_index(instance.get(), 0));
    if (!gst_vulkan_device_open(device_.get(), nullptr)) fail("cannot open a Vulkan device");
  }

 private:
  const char* feature() const override { return GST_CAPS_FEATURE_MEMORY_VULKAN_IMAGE; }

  gst::Buffer allocate(GstVideoInfo& info, GstAllocator* /*offered*/) override {
    GstBuffer* frame = gst_buffer_new();
    for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); ++plane) {
      const VkFormat format = GST_VIDEO_INFO_IS_RGB(&info) ? VK_FORMAT_R8G8B8A8_UNORM
                              : plane == 0                 ? VK_FORMAT_R8_UNORM
                                                           : VK_FORMAT_R8G8_UNORM;
      gst_buffer_append_memory(
          frame,
          gst_vulkan_image_memory_alloc(
              device_.get(), format, GST_VIDEO_INFO_COMP_WIDTH(&info, plane), row_count(info, plane),
              VK_IMAGE_TILING_LINEAR,
              VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
              VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT));
    }
    return described(frame, info);
  }

  void visit_planes(GstBuffer* frame, GstVideoInfo& /*info*/, GstMapFlags access,
                    const PlaneVisitor& visit) override {
    if (access == GST_MAP_READ) vkDeviceWaitIdle(device_->device);
    for (guint plane = 0; plane < gst_buffer_n_memory(frame); ++plane) {
      GstMemory* memory = gst_buffer_peek_memory(frame, plane);
      const VkImageSubresource whole{VK_IMAGE_ASPECT_COLOR_BIT};
      VkSubresourceLayout layout{};
      vkGetImageSubresourceLayout(device_->device, reinterpret_cast<GstVulkanImageMemory*>(memory)->image,
                                  &whole, &layout);
      GstMapInfo map;
      if (!gst_memory_map(memory, &map, access)) fail("cannot map a Vulkan image");
      visit(plane, map.data + layout.offset, layout.rowPitch);
      gst_memory_unmap(memory, &map);
    }
  }

  gst::Object<GstVulkanDevice> device_;
};
#endif

}  // namespace

gst::Buffer FrameStore::store(GstBuffer* frame, GstVideoInfo info, GstAllocator* offered) {
  if (const GstVideoMeta* meta = gst_buffer_get_video_meta(frame)) info = info_of(*meta);
  GstVideoFrame source;
  if (!gst_video_frame_map(&source, &info, frame, GST_MAP_READ)) fail("cannot map a test frame");
  source.info.size = gst_buffer_get_size(frame);
  gst::Buffer copy = allocate(source.info, offered);
  visit_planes(copy.get(), info, GST_MAP_WRITE, [&](guint plane, uint8_t* rows, size_t stride) {
    std::memset(rows, kPadding, stride * (row_count(info, plane) - 1));
    for (ptrdiff_t y = 0; y < row_count(info, plane); ++y) {
      std::memcpy(rows + y * stride,
                  static_cast<uint8_t*>(source.data[plane]) + y * source.info.stride[plane],
                  row_bytes(info, plane));
    }
  });
  gst_video_frame_unmap(&source);
  return copy;
}

FrameStore::Content FrameStore::read(GstBuffer* frame) {
  GstVideoInfo info = info_of(*gst_buffer_get_video_meta(frame));
  Content content;
  visit_planes(frame, info, GST_MAP_READ, [&](guint plane, uint8_t* rows, size_t stride) {
    const size_t bytes = row_bytes(info, plane);
    for (int y = 0; y < row_count(info, plane); ++y) {
      const char* row = reinterpret_cast<char*>(rows) + y * stride;
      content.pixels.append(row, bytes);
      if (y + 1 < row_count(info, plane)) content.padding.append(row + bytes, stride - bytes);
    }
  });
  return content;
}

gst::Buffer FrameStore::allocate(GstVideoInfo& info, GstAllocator* offered) {
  return described(gst_buffer_new_allocate(offered, info.size, nullptr), info);
}

void FrameStore::visit_planes(GstBuffer* frame, GstVideoInfo& info, GstMapFlags access,
                              const PlaneVisitor& visit) {
  GstVideoFrame mapped;
  if (!gst_video_frame_map(&mapped, &info, frame, access)) fail("cannot map a test frame");
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); ++plane)
    visit(plane, static_cast<uint8_t*>(mapped.data[plane]), mapped.info.stride[plane]);
  gst_video_frame_unmap(&mapped);
}

std::unique_ptr<FrameStore> vulkan_image_store() {
#ifdef SINEW_HAVE_VULKAN_FRAMES
  return std::make_unique<VulkanImageStore>();
#else
  skip_for_lack_of("Vulkan library in GStreamer");
#endif
}

std::unique_ptr<FrameStore> cuda_memory_store() {
  if (!GST_CHECK_VERSION(1, 22, 0)) skip_for_lack_of("CUDAMemory before GStreamer 1.22");
  return std::make_unique<CudaMemoryStore>();
}
std::unique_ptr<FrameStore> nvmm_store() { return std::make_unique<NvmmStore>(); }

}  // namespace sinew::test
