// Frames as memory:NVMM. Such a buffer holds an NvBufSurface, which describes pixels that lie elsewhere.

#include <nvbufsurface.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "gst-plugins/memory/cuda/cuda_frames.h"

namespace sinew::gst {
namespace {

/// It lasts as long as the frame's memory.
const NvBufSurface& surface_in(GstBuffer* frame) {
  GstMapInfo map;
  if (gst_buffer_n_memory(frame) != 1 || !gst_buffer_map(frame, &map, GST_MAP_READ))
    fail(ErrorKind::Device, "cannot map an NVMM frame");
  const std::span bytes(map.data, map.size);
  gst_buffer_unmap(frame, &map);
  if (bytes.size() != sizeof(NvBufSurface)) {
    fail(ErrorKind::Frame, "an NVMM frame has ", bytes.size(),
         " bytes, so it is not an NvBufSurface, as from JetPack 5 on");
  }
  const auto& surface = *reinterpret_cast<const NvBufSurface*>(bytes.data());
  if (surface.batchSize == 0 || !surface.surfaceList)
    fail(ErrorKind::Frame, "an NVMM frame holds no surface");
  if (surface.numFilled > 1)
    fail(ErrorKind::Frame, "an NVMM frame holds a batch of ", surface.numFilled,
         "; put Sinew before nvstreammux");
  return surface;
}

/// NVIDIA documents no way for CUDA to reach the other types, such as NVBUF_MEM_CUDA_ARRAY, nor what a texel
/// of block-linear UYVY holds.
bool is_reachable(const NvBufSurface& surface, const GstVideoInfo& info) {
  constexpr std::array kTypes{NVBUF_MEM_DEFAULT, NVBUF_MEM_CUDA_PINNED, NVBUF_MEM_CUDA_DEVICE,
                              NVBUF_MEM_CUDA_UNIFIED, NVBUF_MEM_SURFACE_ARRAY};
  const bool is_packed_yuv = GST_VIDEO_INFO_IS_YUV(&info) && GST_VIDEO_INFO_N_PLANES(&info) == 1;
  return std::ranges::count(kTypes, surface.memType) > 0 &&
         !(is_packed_yuv && surface.surfaceList[0].layout == NVBUF_LAYOUT_BLOCK_LINEAR);
}

bool needs_egl(const NvBufSurface& surface, const cuda::Device& device) {
  return surface.memType == NVBUF_MEM_SURFACE_ARRAY ||
         (surface.memType == NVBUF_MEM_DEFAULT && device.memory_model() != cuda::MemoryModel::Discrete);
}

/// NVIDIA's elements use each GPU's primary context.
std::shared_ptr<cuda::SharedDevice> primary_context_of(uint32_t gpu) {
  static std::mutex mutex;
  static std::map<uint32_t, std::shared_ptr<cuda::SharedDevice>> known;
  const std::lock_guard lock(mutex);
  std::shared_ptr<cuda::SharedDevice>& shared = known[gpu];
  if (!shared) {
    shared = std::make_shared<cuda::SharedDevice>();
    shared->index = gpu;
  }
  return shared;
}

/// Other elements map and unmap the image in the frame's own NvBufSurface, so ours goes in a copy.
struct MappedImage {
  explicit MappedImage(const NvBufSurface& original) : surface(original), frame(original.surfaceList[0]) {
    frame.mappedAddr = {};
    surface.surfaceList = &frame;
    surface.batchSize = surface.numFilled = 1;
    if (NvBufSurfaceMapEglImage(&surface, 0) != 0)
      fail(ErrorKind::Device, "cannot make an EGLImage of an NVMM frame");
  }
  ~MappedImage() { NvBufSurfaceUnMapEglImage(&surface, 0); }
  MappedImage(const MappedImage&) = delete;
  MappedImage& operator=(const MappedImage&) = delete;

  NvBufSurface surface;
  NvBufSurfaceParams frame;
};

/// It rides on the frame's memory, and so lasts as long as the pool keeps that.
struct Registration {
  Registration(const NvBufSurface& surface, cuda::Device& device)
      : context(device.context()), dmabuf(surface.surfaceList[0].bufferDesc) {
    const auto mapped = std::make_shared<MappedImage>(surface);
    image = device.register_egl_image(mapped->frame.mappedAddr.eglImage, mapped);
    const NvBufSurfacePlaneParams& rows = mapped->frame.planeParams;
    if (std::cmp_not_equal(image->count, rows.num_planes)) {
      fail(ErrorKind::Frame, "an NVMM frame has ", rows.num_planes, " planes, and CUDA sees ", image->count);
    }
    for (int plane = 0; plane < image->count; ++plane) {
      frame.planes[plane] = {image->addresses[plane], rows.pitch[plane], image->arrays[plane]};
      if (image->arrays[plane]) frame.textures[plane] = device.wrap_array(image->arrays[plane], nullptr);
    }
  }

  CUctx_st* context;
  uint64_t dmabuf;
  std::shared_ptr<const cuda::EglPlanes> image;
  cuda::FramePlanes frame;
};

cuda::FramePlanes registered_planes(GstBuffer* frame, const NvBufSurface& surface, cuda::Device& device) {
  static const GQuark key = g_quark_from_static_string("SinewNvmmRegistration");
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  GstMiniObject* memory = GST_MINI_OBJECT_CAST(gst_buffer_peek_memory(frame, 0));
  auto* known = static_cast<Registration*>(gst_mini_object_get_qdata(memory, key));
  if (!known || known->context != device.context() || known->dmabuf != surface.surfaceList[0].bufferDesc) {
    known = new Registration(surface, device);
    gst_mini_object_set_qdata(memory, key, known,
                              [](gpointer old) { delete static_cast<Registration*>(old); });
  }
  return known->frame;
}

class NvmmFrames final : public CudaFrames {
 public:
  NvmmFrames(const VideoFormat& format, const NvBufSurface& first)
      : CudaFrames(format),
        has_textures_(is_reachable(first, info()) &&
                      first.surfaceList[0].layout == NVBUF_LAYOUT_BLOCK_LINEAR &&
                      planes().plane_count() < 3) {
    params_.gpuId = first.gpuId;
    params_.memType = is_reachable(first, info()) ? first.memType : NVBUF_MEM_DEFAULT;
    params_.layout = NVBUF_LAYOUT_PITCH;
    // Only tensorvideo makes frames unlike those that it is given, and they are RGBA.
    const bool is_rgba = GST_VIDEO_INFO_FORMAT(&info()) == GST_VIDEO_FORMAT_RGBA;
    params_.colorFormat = is_rgba ? NVBUF_COLOR_FORMAT_RGBA : first.surfaceList[0].colorFormat;
  }

  StreamFormat device() const override {
    return {.device = primary_context_of(params_.gpuId), .has_textures = has_textures_};
  }

  /// Every CUDA back end of the stream has been opened on `device()`.
  bool is_on(const gpu::Device& device) const override { return dynamic_cast<const cuda::Device*>(&device); }

  /// An element that makes one of NVIDIA's frames writable copies only its NvBufSurface, to ordinary memory.
  /// Such a frame looks as if nobody else had its pixels.
  bool can_write(GstBuffer* frame) const override {
    if (!is_reachable(surface_in(frame), info())) return false;
    GstMemory* memory = gst_buffer_peek_memory(frame, 0);
    return GST_MEMORY_IS_NO_SHARE(memory) || !gst_memory_is_type(memory, GST_ALLOCATOR_SYSMEM);
  }

  gpu::DeviceFrame read(GstBuffer* frame, Size size, gpu::Backend& backend) override {
    gpu::DeviceFrame result = CudaFrames::read(frame, size, backend);
    result.is_copy |= !is_reachable(surface_in(frame), info());
    return result;
  }

  Buffer allocate(Size size) override {
    if (std::exchange(pool_size_, size) != size) pool_.clear();
    auto unused = std::ranges::find(
        pool_, 1, [](const auto& memory) { return GST_MINI_OBJECT_REFCOUNT_VALUE(memory.get()); });
    if (unused == pool_.end()) unused = pool_.emplace(unused, new_surface(size));
    Buffer frame(gst_buffer_new());
    gst_buffer_append_memory(frame.get(), gst_memory_ref(unused->get()));
    return frame;
  }

 private:
  cuda::FramePlanes open(GstBuffer* frame, Size size, GstMapFlags access, cuda::Device& device) override {
    const NvBufSurface& surface = surface_in(frame);
    const NvBufSurfacePlaneParams& rows = surface.surfaceList[0].planeParams;
    if (std::cmp_not_equal(rows.num_planes, planes().plane_count())) fail_to_match("NVMM", size);
    for (int plane = 0; plane < planes().plane_count(); ++plane) {
      const Size extent = planes().extent_of(plane, size);
      if (std::cmp_less(rows.width[plane] * rows.bytesPerPix[plane], extent.width) ||
          std::cmp_less(rows.height[plane], extent.height)) {
        fail_to_match("NVMM", size);
      }
    }
    if (surface.gpuId != params_.gpuId) {
      fail(ErrorKind::Frame, "an NVMM frame is on GPU ", surface.gpuId, ", and those before it on GPU ",
           params_.gpuId);
    }
    if (!is_reachable(surface, info())) return open(reachable_copy_of(surface), size, access, device);
    if (needs_egl(surface, device)) return registered_planes(frame, surface, device);

    const auto start = reinterpret_cast<cuda::Address>(surface.surfaceList[0].dataPtr);
    cuda::FramePlanes result;
    for (int plane = 0; plane < planes().plane_count(); ++plane)
      result.planes[plane] = {start + rows.offset[plane], rows.pitch[plane]};
    return result;
  }

  /// NVMM frames have no stream, so every kernel is waited for, and the last copy is idle by now.
  GstBuffer* reachable_copy_of(const NvBufSurface& surface) {
    const NvBufSurfaceParams& pixels = surface.surfaceList[0];
    const Size size{static_cast<int>(pixels.width), static_cast<int>(pixels.height)};
    if (std::exchange(copy_size_, size) != size) {
      copy_.reset(gst_buffer_new());
      gst_buffer_append_memory(copy_.get(), new_surface(size));
    }
    NvBufSurface source = surface;
    source.batchSize = source.numFilled = 1;
    if (NvBufSurfaceCopy(&source, const_cast<NvBufSurface*>(&surface_in(copy_.get()))) != 0) {
      fail(ErrorKind::Frame, "CUDA cannot reach NVMM memory of type ", surface.memType,
           ", and it cannot be copied; set another nvbuf-memory-type upstream");
    }
    return copy_.get();
  }

  GstMemory* new_surface(Size size) {
    params_.width = size.width;
    params_.height = size.height;
    NvBufSurface* surface = nullptr;
    if (NvBufSurfaceCreate(&surface, 1, &params_) != 0)
      fail(ErrorKind::Device, "cannot allocate an NVMM frame of ", size.width, "x", size.height);
    surface->numFilled = 1;
    return gst_memory_new_wrapped({}, surface, sizeof *surface, 0, sizeof *surface, surface,
                                  [](gpointer old) { NvBufSurfaceDestroy(static_cast<NvBufSurface*>(old)); });
  }

  bool has_textures_;
  NvBufSurfaceCreateParams params_{};
  std::vector<std::unique_ptr<GstMemory, MiniObjectUnref>> pool_;
  Size pool_size_;
  Buffer copy_;
  Size copy_size_;
};

}  // namespace
}  // namespace sinew::gst

sinew::gst::DeviceFrames* sinew_open_frames(const sinew::gst::FramesRequest& request) {
  return new sinew::gst::NvmmFrames(request.format, sinew::gst::surface_in(request.first_frame));
}
