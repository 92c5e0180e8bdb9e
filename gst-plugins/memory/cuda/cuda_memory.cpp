// Frames as memory:CUDAMemory. GStreamer's CUDA library has an unstable API, its headers need the toolkit,
// and 1.20 lacks it. So the few calls that are needed are looked up at run time, and one build serves 1.22
// and later.

#include <dlfcn.h>

#include <mutex>

#include "gst-plugins/memory/cuda/cuda_frames.h"
#include "gst-plugins/memory/frame_pool.h"

namespace sinew::gst {
namespace {

constexpr int kMapCuda = GST_MAP_FLAG_LAST << 1;
constexpr int kNeedsSync = GST_MEMORY_FLAG_LAST << 2;

/// The public start of GstCudaMemory.
struct CudaMemory : GstMemory {
  GstObject* context;
  /// With the strides that CUDA chose.
  GstVideoInfo info;
};

struct Library {
  template <typename Function>
  Function* find(const char* name) const {
    return handle ? reinterpret_cast<Function*>(dlsym(handle, name)) : nullptr;
  }

  void* handle = dlopen("libgstcuda-1.0.so.0", RTLD_NOW);
  CUctx_st* (*context_handle)(GstObject*) = find<CUctx_st*(GstObject*)>("gst_cuda_context_get_handle");
  GstBufferPool* (*new_pool)(GstObject*) = find<GstBufferPool*(GstObject*)>("gst_cuda_buffer_pool_new");
  // From 1.24 on, memory may have a stream, and a map does not wait for the work in it.
  GstMiniObject* (*memory_stream)(GstMemory*) =
      find<GstMiniObject*(GstMemory*)>("gst_cuda_memory_get_stream");
  CUstream_st* (*stream_handle)(void*) = find<CUstream_st*(void*)>("gst_cuda_stream_get_handle");
  void (*set_pool_stream)(GstStructure*,
                          void*) = find<void(GstStructure*, void*)>("gst_buffer_pool_config_set_cuda_stream");
};

const Library& library() {
  static const Library loaded;
  if (!loaded.context_handle || !loaded.new_pool)
    fail(ErrorKind::Device, "CUDAMemory needs libgstcuda-1.0, of GStreamer 1.22 or later");
  return loaded;
}

CudaMemory* memory_of(GstBuffer* frame) {
  if (gst_buffer_n_memory(frame) != 1 ||
      !gst_memory_is_type(gst_buffer_peek_memory(frame, 0), "gst.cuda.memory")) {
    fail(ErrorKind::Frame,
         "the caps say memory:CUDAMemory, but a frame is not in that memory; add cudaupload");
  }
  return static_cast<CudaMemory*>(gst_buffer_peek_memory(frame, 0));
}

GstMiniObject* stream_of(CudaMemory* memory) {
  return library().memory_stream ? library().memory_stream(memory) : nullptr;
}

/// It is the same object for as long as anyone holds it.
std::shared_ptr<cuda::SharedDevice> share_context(GstObject* context) {
  static std::mutex mutex;
  static std::map<CUctx_st*, std::weak_ptr<cuda::SharedDevice>> known;
  CUctx_st* handle = library().context_handle(context);

  const std::lock_guard lock(mutex);
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  if (auto shared = known[handle].lock()) return shared;
  const auto shared = std::make_shared<cuda::SharedDevice>();
  shared->context = handle;
  shared->owner.reset(gst_object_ref(context), gst_object_unref);
  known[handle] = shared;
  return shared;
}

class CudaMemoryFrames final : public CudaFrames {
 public:
  CudaMemoryFrames(const FramesRequest& request, CudaMemory* first)
      : CudaFrames(request.format),
        shared_(share_context(first->context)),
        pool_(
            request.caps,
            [this] { return library().new_pool(static_cast<GstObject*>(shared_->owner.get())); },
            [this](GstStructure* config) {
              if (stream_) library().set_pool_stream(config, stream_.get());
            }) {
    if (GstMiniObject* stream = stream_of(first)) stream_.reset(gst_mini_object_ref(stream));
  }

  StreamFormat device() const override { return {.device = shared_}; }

  bool is_on(const gpu::Device& device) const override {
    const auto* cuda_device = dynamic_cast<const cuda::Device*>(&device);
    return cuda_device && cuda_device->context() == shared_->context;
  }

  Buffer allocate(Size size) override { return pool_.take(size); }

 private:
  cuda::FramePlanes open(GstBuffer* frame, Size size, GstMapFlags access, cuda::Device& /*device*/) override {
    CudaMemory* memory = memory_of(frame);
    const GstVideoInfo& stored = memory->info;
    if (library().context_handle(memory->context) != shared_->context) {
      fail(ErrorKind::Frame, "a frame is in another CUDA context than those before it");
    }
    if (stored.finfo != info().finfo || stored.width < size.width || stored.height < size.height) {
      fail_to_match("CUDAMemory", size);
    }
    // This uploads what the CPU has written, and notes what it must download again. The address outlasts it.
    GstMapInfo map;
    if (!gst_memory_map(memory, &map, static_cast<GstMapFlags>(access | kMapCuda)))
      fail(ErrorKind::Device, "cannot map a frame for CUDA");
    const auto address = reinterpret_cast<cuda::Address>(map.data);
    gst_memory_unmap(memory, &map);

    cuda::FramePlanes result;
    for (int plane = 0; plane < planes().plane_count(); ++plane) {
      result.planes[plane] = {address + stored.offset[plane], static_cast<size_t>(stored.stride[plane])};
    }
    if (GstMiniObject* stream = stream_of(memory)) {
      result.stream = library().stream_handle(stream);
      // After a read too, or someone outside the stream could overwrite the frame under our kernel.
      g_atomic_int_or(&GST_MINI_OBJECT_FLAGS(memory), kNeedsSync);
    }
    return result;
  }

  std::shared_ptr<cuda::SharedDevice> shared_;
  std::unique_ptr<GstMiniObject, MiniObjectUnref> stream_;
  FramePool pool_;
};

}  // namespace
}  // namespace sinew::gst

sinew::gst::DeviceFrames* sinew_open_frames(const sinew::gst::FramesRequest& request) {
  return new sinew::gst::CudaMemoryFrames(request, sinew::gst::memory_of(request.first_frame));
}
