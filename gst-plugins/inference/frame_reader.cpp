#include "gst-plugins/inference/frame_reader.h"

#include "backends/gpu/frames/memory_choice.h"
#include "gst-plugins/inference/properties.h"

namespace sinew::gst {
namespace {

/// Whether the first frame of a stream that is not live is likely to be its only one. Decoders give a photo
/// no frame rate or one frame a second, but so they do a screen recording or a time lapse, which last longer.
bool seems_a_photo(const StreamFormat& format, GstPad* sink_pad) {
  if (format.is_live || (format.frame_duration && *format.frame_duration < std::chrono::seconds(1)))
    return false;
  gint64 duration = 0;
  return !gst_pad_peer_query_duration(sink_pad, GST_FORMAT_TIME, &duration) ||
         Time(duration) <= format.frame_duration.value_or(Time(0));
}

}  // namespace

void FrameReader::observe(GstEvent* event) {
  if (starts_afresh(event)) {
    clock_ = {};
    is_discontinuous_ = true;
  }
  if (event->type == GST_EVENT_EOS) warn_of_other_regions(true);
  if (const GstCaps* caps = caps_in(event)) {
    format_ = VideoFormat::from_caps(caps);
    memory_ = FrameMemory::for_caps(element_.shell(), caps);
    is_on_device_ = device_feature_of(caps);
    for (auto& [stage, target] : targets_) target.has_memory = false;
  }
}

Frame FrameReader::frame_of(GstBuffer* buffer) {
  const VideoStream& stream = element_.stream();
  FrameGeometry geometry = stream.format().geometry_of(buffer);
  geometry.orientation =
      chosen_orientation(element_).value_or(stream.orientation().value_or(Orientation::Identity));
  if (!is_live_) is_live_ = upstream_is_live(element_.sink_pad());

  StreamFormat format = memory_->device_of(buffer);
  format.picture = geometry.upright_bounds();
  format.frame_duration = stream.format().frame_duration();
  format.is_live = *is_live_;
  const Time time =
      clock_.advance(stream.running_time(buffer), format.frame_duration.value_or(kUsualFrameDuration));
  const std::optional<Footage> footage = chosen_footage(element_);
  const bool is_photo =
      footage ? footage == Footage::Photos : is_discontinuous_ && seems_a_photo(format, element_.sink_pad());
  Frame frame{.stamp = {time, pts_of(buffer), geometry},
              .format = std::move(format),
              .is_discontinuous = std::exchange(is_discontinuous_, false),
              .is_photo = is_photo,
              .input = input_settings(element_),
              .read = [this, buffer](const Conversion& conversion) { return read(buffer, conversion); }};
  if (const std::string type = element_.get(kRoiType); !type.empty()) {
    frame.boxes = regions_.boxes_in(buffer, type);
    warn_of_other_regions(false);
  }
  return frame;
}

void FrameReader::warn_of_other_regions(bool has_ended) {
  if (const std::string doubt = regions_.take_doubt(element_.get(kRoiType), has_ended); !doubt.empty())
    GST_ELEMENT_WARNING(element_.shell(), LIBRARY, SETTINGS, ("%s", doubt.c_str()), (nullptr));
}

Tensor FrameReader::read(GstBuffer* buffer, const Conversion& conversion) {
  Target& target = targets_[conversion.stage];
  if (!target.tensors || target.tensors->backend() != conversion.backend) {
    const bool was_on_gpu = target.tensors && target.tensors->gpu();
    target = {std::make_unique<gpu::TensorTarget>(conversion.backend)};
    // A back end opens only after the first frame, so upstream must ask again which memory to use.
    if ((was_on_gpu || target.tensors->gpu()) && !is_on_device_)
      gst_pad_push_event(element_.sink_pad(), gst_event_new_reconfigure());
  }
  const Shape& shape = conversion.type.shape;
  target.input_size = {static_cast<int>(shape[2]), static_cast<int>(shape[1])};
  return memory_->convert(buffer, conversion, with_memory(target));
}

gpu::TensorTarget& FrameReader::with_memory(Target& target) {
  gpu::TensorTarget& tensors = *target.tensors;
  if (std::exchange(target.has_memory, true) || !tensors.gpu() || is_on_device_) return tensors;
  const auto& [info, pixels, colorimetry] = format_.value();
  gpu::FrameJob job{{pixels, colorimetry, {info.width, info.height}}, info.size, target.input_size};
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); ++plane)
    job.image.planes[plane] = {.offset = info.offset[plane], .stride = info.stride[plane]};
  const std::optional<gpu::Memory> chosen = chosen_memory(element_);
  tensors.frame_memory = chosen ? *chosen : gpu::choose_frame_memory(tensors.gpu(), job);
  return tensors;
}

bool FrameReader::propose_allocation(GstQuery* query) {
  for (auto& [stage, target] : targets_) {
    if (target.tensors->gpu()) return memory_->propose_allocation(query, with_memory(target));
  }
  return false;
}

}  // namespace sinew::gst
