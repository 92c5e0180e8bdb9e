#include "gst-plugins/memory/device_memory.h"

#include <utility>

#include "backends/modules.h"
#include "backends/registry.h"
#include "core/image/figures.h"
#include "gst-plugins/memory/device_frames.h"
#include "gst-plugins/memory/frame_use.h"
#include "gst-plugins/video/mapped_frame.h"

namespace sinew::gst {
namespace {

class DeviceMemory final : public FrameMemory {
 public:
  DeviceMemory(const DeviceKind& kind, GstElement* element, const GstCaps* caps)
      : kind_(kind), element_(element), caps_(gst_caps_copy(caps)), format_(VideoFormat::from_caps(caps)) {}

  StreamFormat device_of(GstBuffer* frame) override { return open(frame).device(); }

  Tensor convert(GstBuffer* frame, const Conversion& conversion, gpu::TensorTarget& target) override {
    if (!open(frame).has_kernels()) {
      ++conversion.counters->downloads;
      return target.convert(MappedFrame(frame, format_, GST_MAP_READ).image(), conversion);
    }
    if (reaches_frames(target.gpu())) return convert_on(target, frame, conversion);

    // The model runs elsewhere. Its input is far smaller than the frame, so only that crosses over.
    if (!own_target_) own_target_ = std::make_unique<gpu::TensorTarget>(own_backend());
    Tensor tensor = own_backend()->download(convert_on(*own_target_, frame, conversion));
    count_own_work(*conversion.counters);
    return tensor;
  }

  Buffer paint(Buffer frame, const DrawList& list, FrameCounters& counters) override {
    const Size size = format_.stored_size(frame.get());
    const PixelBox part = painted_part(list, size);
    if (part.empty()) return frame;

    if (!open(frame.get()).has_kernels()) return paint_on_host(frame.get(), size, list, counters);
    Buffer copy;
    if (!can_draw_in_place(frame.get()) || !frames_->can_write(frame.get())) {
      copy = frames_->allocate(size);
      copy_frame_details(frame.get(), copy.get());
    }
    gpu::DeviceFrame canvas =
        frames_->write(frame.get(), copy ? copy.get() : frame.get(), size, part, *own_backend());
    kernels_on(own_backend()).paint(list, canvas.image, std::move(canvas.handover));
    counters.copies += copy || canvas.is_copy;
    count_own_work(counters);
    return copy ? std::move(copy) : std::move(frame);
  }

  Buffer show(const Picture& picture, GstBuffer* origin, FrameCounters& counters) override {
    open(origin);
    Tensor tensor = picture.tensor;
    std::shared_ptr<gpu::Backend> backend = gpu::as_gpu(picture.backend);
    if (!reaches_frames(backend)) {
      if (backend) tensor = backend->download(tensor);
      backend = nullptr;
    }
    const Size size{format_.info.width, format_.info.height};
    Buffer frame = frames_->allocate(size);
    if (!frames_->has_kernels()) {
      tensor_to_image(tensor, picture.levels, MappedFrame(frame.get(), format_, GST_MAP_WRITE).image());
      ++counters.uploads;
      return frame;
    }
    if (!backend) backend = own_backend();
    gpu::DeviceFrame canvas =
        frames_->write(nullptr, frame.get(), size, {{0, size.width}, {0, size.height}}, *backend);
    kernels_on(backend).show(tensor, picture.levels, canvas.image, std::move(canvas.handover));
    counters.uploads += tensor.on_host();
    count_own_work(counters);
    return frame;
  }

 private:
  DeviceFrames& open(GstBuffer* frame) {
    if (!frames_) {
      const auto entry = reinterpret_cast<decltype(&sinew_open_frames)>(
          load_module(kind_.backend, kind_.module, "sinew_open_frames"));
      frames_.reset(entry({element_, caps_.get(), format_, frame}));
    }
    return *frames_;
  }

  bool reaches_frames(const std::shared_ptr<gpu::Backend>& backend) const {
    return backend && frames_->is_on(*backend->device());
  }

  Tensor convert_on(gpu::TensorTarget& target, GstBuffer* frame, const Conversion& conversion) {
    gpu::DeviceFrame source = frames_->read(frame, format_.stored_size(frame), *target.gpu());
    conversion.counters->copies += source.is_copy;
    return target.convert(source.image, conversion, std::move(source.handover));
  }

  Buffer paint_on_host(GstBuffer* frame, Size size, const DrawList& list, FrameCounters& counters) {
    Buffer copy = frames_->allocate(size);
    copy_frame_details(frame, copy.get());
    const MappedFrame canvas(copy.get(), format_, GST_MAP_WRITE);
    MappedFrame(frame, format_, GST_MAP_READ).copy_to(canvas);
    sinew::paint(list, canvas.image());
    ++counters.downloads;
    ++counters.copies;
    return copy;
  }

  const std::shared_ptr<gpu::Backend>& own_backend() {
    if (own_backend_) return own_backend_;
    const BackendOptions options{.name = kind_.backend, .shared_device = frames_->device().device};
    const std::shared_ptr<gpu::Device> device = frames_->own_device();
    return own_backend_ = device ? gpu::make_backend(device, options) : gpu::as_gpu(open_backend(options));
  }

  gpu::FrameKernels& kernels_on(const std::shared_ptr<gpu::Backend>& backend) {
    if (!kernels_ || kernels_->backend() != backend) kernels_ = std::make_unique<gpu::FrameKernels>(backend);
    return *kernels_;
  }

  /// `infer` knows only its own back end's totals.
  void count_own_work(FrameCounters& counters) {
    if (!own_backend_) return;
    const BackendCounters before = std::exchange(counted_, own_backend_->counters());
    counters.allocations += counted_.allocations - before.allocations;
    counters.readbacks += counted_.readbacks - before.readbacks;
  }

  const DeviceKind& kind_;
  GstElement* element_;
  Caps caps_;
  VideoFormat format_;
  std::unique_ptr<DeviceFrames> frames_;
  /// On the frames' device, for the work that no model's back end does.
  std::shared_ptr<gpu::Backend> own_backend_;
  BackendCounters counted_;
  std::unique_ptr<gpu::TensorTarget> own_target_;
  std::unique_ptr<gpu::FrameKernels> kernels_;
};

}  // namespace

std::unique_ptr<FrameMemory> make_device_memory(const DeviceKind& kind, GstElement* element,
                                                const GstCaps* caps) {
  return std::make_unique<DeviceMemory>(kind, element, caps);
}

}  // namespace sinew::gst
