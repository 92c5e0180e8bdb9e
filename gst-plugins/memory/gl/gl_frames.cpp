// Frames as memory:GLMemory. The frame kernels run in the frames' own context, so with every back end only
// the model's input leaves it. They sample a texture where it lies. What is drawn on goes to a buffer and
// back.

#include <utility>

#include "gst-plugins/memory/device_frames.h"
#include "gst-plugins/memory/frame_pool.h"
#include "gst-plugins/memory/gl/device.h"

namespace sinew::gst {
namespace {

/// With rows of a multiple of this many pixels, each row of each plane starts at a whole word.
constexpr int kPixelAlignment = 8;

/// One plane of a frame. GStreamer stores its bytes as they are, whatever the order of the colours.
struct TexturePlane {
  GLuint texture;
  Component layout;

  int columns(int pixels) const { return GST_VIDEO_SUB_SCALE(layout.shift_x, pixels); }
  int rows(int pixels) const { return GST_VIDEO_SUB_SCALE(layout.shift_y, pixels); }
  GLenum format() const { return layout.step == 1 ? GL_RED : layout.step == 2 ? GL_RG : GL_RGBA; }
};

GstGLMemory* texture_in(GstBuffer* frame, guint index) {
  if (index >= gst_buffer_n_memory(frame) || !gst_is_gl_memory(gst_buffer_peek_memory(frame, index)))
    fail(ErrorKind::Frame, "the caps say memory:GLMemory, but a frame is not in that memory; add glupload");
  return reinterpret_cast<GstGLMemory*>(gst_buffer_peek_memory(frame, index));
}

/// Makes a texture the source of reads and copies while it lives.
class ReadSource {
 public:
  ReadSource(const gl::Context& context, GLuint texture) : gl_(context) {
    gl_.glGenFramebuffers(1, &framebuffer_);
    gl_.glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer_);
    gl_.glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
  }
  ~ReadSource() { gl_.glDeleteFramebuffers(1, &framebuffer_); }
  ReadSource(const ReadSource&) = delete;
  ReadSource& operator=(const ReadSource&) = delete;

 private:
  const gl::Context& gl_;
  GLuint framebuffer_ = 0;
};

void copy_texture(const gl::Context& gl, const TexturePlane& from, const TexturePlane& to, Size size) {
  const ReadSource source(gl, from.texture);
  gl.glBindTexture(GL_TEXTURE_2D, to.texture);
  gl.glCopyTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 0, 0, to.columns(size.width), to.rows(size.height));
  gl.glBindTexture(GL_TEXTURE_2D, 0);
}

enum class Direction { ToBuffer, ToTexture };

/// Moves the texels under a box of pixels between a texture and their own place in a buffer.
void transfer(const gl::Context& gl, Direction direction, const TexturePlane& plane,
              const gpu::DevicePlane& rows, const PixelBox& part) {
  const int x = part.x.begin / kPixelAlignment * kPixelAlignment >> plane.layout.shift_x;
  const int y = part.y.begin >> plane.layout.shift_y;
  const int width = plane.columns(part.x.end) - x;
  const int height = plane.rows(part.y.end) - y;
  // With a buffer bound, OpenGL takes the pointer as an offset into it.
  auto* start =
      reinterpret_cast<void*>(rows.offset + static_cast<size_t>(y) * rows.stride + x * plane.layout.step);
  const bool packs = direction == Direction::ToBuffer;
  const GLenum binding = packs ? GL_PIXEL_PACK_BUFFER : GL_PIXEL_UNPACK_BUFFER;
  const GLenum row_length = packs ? GL_PACK_ROW_LENGTH : GL_UNPACK_ROW_LENGTH;

  gl.glBindBuffer(binding, gl::name_of(*rows.buffer));
  gl.glPixelStorei(row_length, rows.stride / plane.layout.step);
  gl.glPixelStorei(packs ? GL_PACK_ALIGNMENT : GL_UNPACK_ALIGNMENT, 4);
  if (packs) {
    const ReadSource source(gl, plane.texture);
    gl.glReadPixels(x, y, width, height, plane.format(), GL_UNSIGNED_BYTE, start);
  } else {
    gl.glBindTexture(GL_TEXTURE_2D, plane.texture);
    gl.glTexSubImage2D(GL_TEXTURE_2D, 0, x, y, width, height, plane.format(), GL_UNSIGNED_BYTE, start);
    gl.glBindTexture(GL_TEXTURE_2D, 0);
  }
  gl.glPixelStorei(row_length, 0);
  gl.glBindBuffer(binding, 0);
}

class GlFrames final : public DeviceFrames {
 public:
  explicit GlFrames(const FramesRequest& request)
      : format_(request.format),
        gl_(std::make_shared<gl::Context>(texture_in(request.first_frame, 0)->mem.context)),
        device_(gl_->has_compute_shaders() ? gl::make_device(gl_) : nullptr),
        pool_(request.caps, [this] { return gst_gl_buffer_pool_new(gl_->get()); }) {}

  StreamFormat device() const override { return {}; }
  bool is_on(const gpu::Device& device) const override { return &device == device_.get(); }
  std::shared_ptr<gpu::Device> own_device() const override { return device_; }
  bool has_kernels() const override { return device_ != nullptr; }

  /// A texture from glupload may be a view of a frame that a decoder or another branch still uses, and
  /// nothing on it says so. GStreamer's own filters never write to their input either.
  bool can_write(GstBuffer* /*frame*/) const override { return false; }

  Buffer allocate(Size size) override { return pool_.take(size); }

  gpu::DeviceFrame read(GstBuffer* frame, Size size, gpu::Backend& backend) override {
    const std::vector<TexturePlane> planes = open(frame, size, GST_MAP_READ);
    // Kernels take at most two textures.
    if (planes.size() > 2) {
      const gpu::DeviceImage rows = scratch_for(planes, size, backend);
      return {rows,
              {.before = {transfers(Direction::ToBuffer, planes, rows, {{0, size.width}, {0, size.height}})}},
              true};
    }
    gpu::DeviceImage image{format_.pixels, format_.colorimetry, size};
    for (size_t index = 0; index < planes.size(); ++index)
      image.planes[index].texture = std::make_shared<gl::Texture>(planes[index].texture);
    return {image};
  }

  gpu::DeviceFrame write(GstBuffer* from, GstBuffer* to, Size size, const PixelBox& part,
                         gpu::Backend& backend) override {
    const std::vector<TexturePlane> planes = open(to, size, GST_MAP_WRITE);
    gpu::DeviceFrame result{scratch_for(planes, size, backend)};
    gpu::Handover& handover = result.handover;
    if (from) {
      const std::vector<TexturePlane> sources = open(from, size, GST_MAP_READ);
      handover.before.emplace_back([gl = gl_, sources, planes, size](void*) {
        for (size_t index = 0; index < planes.size(); ++index)
          copy_texture(*gl, sources[index], planes[index], size);
      });
      handover.before.emplace_back(transfers(Direction::ToBuffer, sources, result.image, part));
    }
    handover.after.emplace_back(transfers(Direction::ToTexture, planes, result.image, part));
    // An element with a context of its own, such as a Qt or GTK sink, waits for this point.
    handover.submit = [this, to](const gpu::Submission& submission) {
      device_->submit(submission);
      GstGLSyncMeta* sync = gst_buffer_get_gl_sync_meta(to);
      gst_gl_sync_meta_set_sync_point(sync ? sync : gst_buffer_add_gl_sync_meta(gl_->get(), to), gl_->get());
    };
    return result;
  }

 private:
  std::vector<TexturePlane> open(GstBuffer* frame, Size size, GstMapFlags access) const {
    std::vector<TexturePlane> planes;
    for (guint index = 0; index < GST_VIDEO_INFO_N_PLANES(&format_.info); ++index) {
      GstGLMemory* memory = texture_in(frame, index);
      const TexturePlane plane{
          memory->tex_id,
          *std::ranges::find(format_.pixels.components, static_cast<int>(index), &Component::plane)};
      if (!gst_gl_context_can_share(memory->mem.context, gl_->get()))
        fail(ErrorKind::Frame, "a frame is in another GL context than those before it");
      if (memory->tex_target != GST_GL_TEXTURE_TARGET_2D ||
          gst_gl_memory_get_texture_width(memory) < plane.columns(size.width) ||
          gst_gl_memory_get_texture_height(memory) < plane.rows(size.height)) {
        fail(ErrorKind::Frame, "a texture does not match its caps, which say a 2D one of ", size.width, "x",
             size.height, " ", format_.info.finfo->name);
      }
      // This uploads what the CPU has written, and notes what it must download again. The texture outlasts
      // it.
      GstMapInfo map;
      if (!gst_memory_map(GST_MEMORY_CAST(memory), &map, static_cast<GstMapFlags>(access | int{GST_MAP_GL})))
        fail(ErrorKind::Device, "cannot map a frame for OpenGL");
      gst_memory_unmap(GST_MEMORY_CAST(memory), &map);
      planes.push_back(plane);
    }
    if (GstGLSyncMeta* sync = gst_buffer_get_gl_sync_meta(frame); sync && access == GST_MAP_READ)
      gst_gl_sync_meta_wait(sync, gl_->get());
    return planes;
  }

  gpu::DeviceImage scratch_for(const std::vector<TexturePlane>& planes, Size size, gpu::Backend& backend) {
    gpu::DeviceImage image{format_.pixels, format_.colorimetry, size};
    size_t bytes = 0;
    for (size_t index = 0; index < planes.size(); ++index) {
      const TexturePlane& plane = planes[index];
      const int stride = plane.columns(GST_ROUND_UP_N(size.width, kPixelAlignment)) * plane.layout.step;
      image.planes[index] = {.offset = bytes, .stride = stride};
      bytes += static_cast<size_t>(stride) * plane.rows(size.height);
    }
    if (!scratch_ || scratch_->size() < bytes) scratch_ = backend.allocate_buffer(bytes, gpu::Memory::Device);
    for (size_t index = 0; index < planes.size(); ++index) image.planes[index].buffer = scratch_;
    return image;
  }

  gpu::NativeCommand transfers(Direction direction, const std::vector<TexturePlane>& planes,
                               const gpu::DeviceImage& rows, const PixelBox& part) const {
    return [=, gl = gl_](void*) {
      for (size_t index = 0; index < planes.size(); ++index)
        transfer(*gl, direction, planes[index], rows.planes[index], part);
    };
  }

  VideoFormat format_;
  std::shared_ptr<const gl::Context> gl_;
  /// Null if the context is too old for compute shaders.
  std::shared_ptr<gpu::Device> device_;
  std::shared_ptr<gpu::Buffer> scratch_;
  FramePool pool_;
};

}  // namespace
}  // namespace sinew::gst

sinew::gst::DeviceFrames* sinew_open_frames(const sinew::gst::FramesRequest& request) {
  return new sinew::gst::GlFrames(request);
}
