// Frames as memory:VulkanImage. Kernels sample them where they lie. They lack STORAGE usage, and a render
// pass would blend an sRGB one in linear light, so what is to be drawn on is copied to a buffer and back.

#include <utility>

#include "gst-plugins/memory/device_frames.h"
#include "gst-plugins/memory/frame_pool.h"
#include "gst-plugins/memory/vulkan/image_use.h"
#include "gst-plugins/memory/vulkan/shared_queue.h"

namespace sinew::gst {
namespace {

// A copy must start at a whole word of the buffer, in every plane.
constexpr int kPixelAlignment = 8;

/// One plane of a frame. A decoder keeps all of its planes in one image.
struct ImagePlane {
  GstVulkanImageMemory* image;
  VkImageAspectFlags aspect;
  /// Subsampling as a power of two, and the bytes of a texel.
  int shift;
  int texel_bytes;

  int texels(int pixels) const { return GST_VIDEO_SUB_SCALE(shift, pixels); }
};

GstVulkanImageMemory* image_in(GstBuffer* frame, guint index) {
  if (index >= gst_buffer_n_memory(frame) ||
      !gst_is_vulkan_image_memory(gst_buffer_peek_memory(frame, index)))
    fail(ErrorKind::Frame, "the caps say memory:VulkanImage, but a frame is not in that memory");
  return reinterpret_cast<GstVulkanImageMemory*>(gst_buffer_peek_memory(frame, index));
}

bool is_srgb(VkFormat format) {
  return format == VK_FORMAT_R8G8B8A8_SRGB || format == VK_FORMAT_B8G8R8A8_SRGB;
}

vulkan::Device& device_of(gpu::Backend& backend) { return static_cast<vulkan::Device&>(*backend.device()); }

VkBufferImageCopy region_of(const ImagePlane& plane, const gpu::DevicePlane& rows, const PixelBox& part) {
  const int x = part.x.begin / kPixelAlignment * kPixelAlignment >> plane.shift;
  const int y = part.y.begin >> plane.shift;
  return {.bufferOffset = rows.offset + static_cast<size_t>(y) * rows.stride + x * plane.texel_bytes,
          .bufferRowLength = static_cast<uint32_t>(rows.stride / plane.texel_bytes),
          .imageSubresource = {plane.aspect, 0, 0, 1},
          .imageOffset = {x, y, 0},
          .imageExtent = {static_cast<uint32_t>(plane.texels(part.x.end) - x),
                          static_cast<uint32_t>(plane.texels(part.y.end) - y), 1}};
}

class VulkanFrames final : public DeviceFrames {
 public:
  explicit VulkanFrames(const FramesRequest& request)
      : format_(request.format),
        device_(image_in(request.first_frame, 0)->device),
        shared_(share_queue(request.element, device_)),
        pool_(request.caps, [this] { return gst_vulkan_image_buffer_pool_new(device_); }) {}

  StreamFormat device() const override {
    return {.device = shared_, .needs_one_thread = true, .has_textures = true};
  }

  bool is_on(const gpu::Device& device) const override {
    const auto* vulkan = dynamic_cast<const vulkan::Device*>(&device);
    return vulkan && vulkan->handles().queue == shared_->queue;
  }

  /// A decoder's images can be copied from, but not to.
  bool can_write(GstBuffer* frame) const override {
    return image_in(frame, 0)->usage & VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  }

  Buffer allocate(Size size) override { return pool_.take(size); }

  gpu::DeviceFrame read(GstBuffer* frame, Size size, gpu::Backend& backend) override {
    const std::vector<ImagePlane> planes = planes_of(frame, size);
    const bool can_sample =
        planes[0].aspect == VK_IMAGE_ASPECT_COLOR_BIT && planes[0].image->usage & VK_IMAGE_USAGE_SAMPLED_BIT;
    ImageUse use;
    gpu::DeviceFrame result{can_sample ? textures_of(planes, size, backend)
                                       : scratch_for(planes, size, backend)};
    if (can_sample) {
      for (const ImagePlane& plane : planes)
        result.handover.before.emplace_back(use.prepare(plane.image, Purpose::Sample));
    } else {
      result.handover.before = copies(Purpose::CopyFrom, planes, result.image, whole(size), use, backend);
      result.is_copy = true;
    }
    std::move(use).finish(result.handover, device_of(backend));
    return result;
  }

  gpu::DeviceFrame write(GstBuffer* from, GstBuffer* to, Size size, const PixelBox& part,
                         gpu::Backend& backend) override {
    const std::vector<ImagePlane> planes = planes_of(to, size);
    const PixelBox moved = from == to ? part : whole(size);
    ImageUse use;
    gpu::DeviceFrame result{scratch_for(planes, size, backend)};
    if (from)
      result.handover.before =
          copies(Purpose::CopyFrom, planes_of(from, size), result.image, moved, use, backend);
    result.handover.after = copies(Purpose::CopyTo, planes, result.image, moved, use, backend);
    std::move(use).finish(result.handover, device_of(backend));
    return result;
  }

 private:
  static PixelBox whole(Size size) { return {{0, size.width}, {0, size.height}}; }

  std::vector<ImagePlane> planes_of(GstBuffer* frame, Size size) const {
    const guint count = GST_VIDEO_INFO_N_PLANES(&format_.info);
    const bool is_one_image =
        count > 1 && image_in(frame, 0)->create_info.format == VK_FORMAT_G8_B8R8_2PLANE_420_UNORM;
    std::vector<ImagePlane> planes;
    for (guint index = 0; index < count; ++index) {
      const Component& component = format_.pixels.components[index];
      const VkImageAspectFlags aspect =
          is_one_image ? VK_IMAGE_ASPECT_PLANE_0_BIT << index : VK_IMAGE_ASPECT_COLOR_BIT;
      const ImagePlane plane{image_in(frame, is_one_image ? 0 : index), aspect, component.shift_x,
                             component.step};
      if (plane.image->device != device_)
        fail(ErrorKind::Frame, "a frame is on another Vulkan device than those before it");
      const VkExtent3D extent = plane.image->create_info.extent;
      if (std::cmp_less(extent.width, plane.texels(size.width)) ||
          std::cmp_less(extent.height, plane.texels(size.height))) {
        fail(ErrorKind::Frame, "a Vulkan image of ", extent.width, "x", extent.height, " is too small for a ",
             size.width, "x", size.height, " ", format_.info.finfo->name,
             " frame; check the caps against what the source sends");
      }
      planes.push_back(plane);
    }
    return planes;
  }

  gpu::DeviceImage textures_of(const std::vector<ImagePlane>& planes, Size size,
                               gpu::Backend& backend) const {
    gpu::DeviceImage image{format_.pixels, format_.colorimetry, size};
    // Which images are sRGB differs from one version of GStreamer to the next.
    const VkFormat texels = planes[0].image->create_info.format;
    image.decodes_srgb = is_srgb(texels);
    if (texels == VK_FORMAT_B8G8R8A8_UNORM || texels == VK_FORMAT_B8G8R8A8_SRGB)
      std::swap(image.format.components[0], image.format.components[2]);
    for (size_t index = 0; index < planes.size(); ++index) {
      GstVulkanImageView* made = gst_vulkan_get_or_create_image_view(planes[index].image);
      if (!made) fail(ErrorKind::Device, "cannot make a view of a Vulkan frame");
      const std::shared_ptr<GstVulkanImageView> view(made, MiniObjectUnref());
      image.planes[index].texture =
          device_of(backend).wrap_texture(view->view, layout_for(Purpose::Sample), view);
    }
    return image;
  }

  gpu::DeviceImage scratch_for(const std::vector<ImagePlane>& planes, Size size, gpu::Backend& backend) {
    gpu::DeviceImage image{format_.pixels, format_.colorimetry, size};
    size_t bytes = 0;
    for (size_t index = 0; index < planes.size(); ++index) {
      const ImagePlane& plane = planes[index];
      const int stride = plane.texels(GST_ROUND_UP_N(size.width, kPixelAlignment)) * plane.texel_bytes;
      image.planes[index] = {.offset = bytes, .stride = stride};
      bytes += static_cast<size_t>(stride) * plane.texels(size.height);
    }
    if (!scratch_ || scratch_->size() < bytes) scratch_ = backend.allocate_buffer(bytes, gpu::Memory::Device);
    for (size_t index = 0; index < planes.size(); ++index) image.planes[index].buffer = scratch_;
    return image;
  }

  /// Between images and the scratch buffer, which each command holds.
  std::vector<gpu::Command> copies(Purpose purpose, const std::vector<ImagePlane>& planes,
                                   const gpu::DeviceImage& rows, const PixelBox& part, ImageUse& use,
                                   gpu::Backend& backend) const {
    const bool reads = purpose == Purpose::CopyFrom;
    if (!(planes[0].image->usage &
          (reads ? VK_IMAGE_USAGE_TRANSFER_SRC_BIT : VK_IMAGE_USAGE_TRANSFER_DST_BIT)))
      fail(ErrorKind::Frame,
           "these Vulkan frames allow no transfers; put vulkancolorconvert before tensorconvert");
    std::vector<gpu::Command> commands;
    for (size_t index = 0; index < planes.size(); ++index) {
      commands.emplace_back(use.prepare(planes[index].image, purpose));
      commands.emplace_back([=, held = scratch_, buffer = device_of(backend).handle_of(*scratch_),
                             image = planes[index].image->image,
                             region = region_of(planes[index], rows.planes[index], part)](void* native) {
        const auto target = static_cast<VkCommandBuffer>(native);
        if (reads) {
          vkCmdCopyImageToBuffer(target, image, layout_for(purpose), buffer, 1, &region);
        } else {
          vkCmdCopyBufferToImage(target, buffer, image, layout_for(purpose), 1, &region);
        }
      });
    }
    return commands;
  }

  VideoFormat format_;
  /// `shared_` keeps it alive.
  GstVulkanDevice* device_;
  std::shared_ptr<vulkan::SharedDevice> shared_;
  std::shared_ptr<gpu::Buffer> scratch_;
  FramePool pool_;
};

}  // namespace
}  // namespace sinew::gst

sinew::gst::DeviceFrames* sinew_open_frames(const sinew::gst::FramesRequest& request) {
  return new sinew::gst::VulkanFrames(request);
}
