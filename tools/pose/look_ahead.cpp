#include "tools/pose/look_ahead.h"

#include "gst-plugins/links/metas.h"

namespace sinew::tools {
namespace {

/// A second of 4K video at 30 frames a second fits. With more pixels than that, the look-ahead is shorter.
constexpr size_t kMostBytes = size_t{384} << 20;

}  // namespace

LookAhead::LookAhead(GstPad* pad, int max_poses, bool keeps_pixels)
    : pad_(GST_PAD(gst_object_ref(pad))), keeps_pixels_(keeps_pixels), smoother_(max_poses) {
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [this](GstPadProbeInfo* info) {
    const gst::Buffer frame(GST_PAD_PROBE_INFO_BUFFER(info));
    GST_PAD_PROBE_INFO_FLOW_RETURN(info) = take(frame.get());
    return GST_PAD_PROBE_HANDLED;
  });
  // No event may overtake the frames before it, except for tags, which some files repeat all along.
  add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [this](GstPadProbeInfo* info) {
    GstEvent* event = GST_PAD_PROBE_INFO_EVENT(info);
    if ((gst_event_type_get_flags(event->type) & GST_EVENT_TYPE_SERIALIZED) && event->type != GST_EVENT_TAG) {
      const std::lock_guard lock(mutex_);
      release_all();
    }
    return GST_PAD_PROBE_OK;
  });
}

void LookAhead::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  release_all();
}

GstFlowReturn LookAhead::take(GstBuffer* frame) {
  const std::lock_guard lock(mutex_);
  if (is_closed_) return GST_FLOW_FLUSHING;
  const auto* meta = gst::find<gst::PoseMeta>(frame);
  smoother_.push(Time(GST_BUFFER_PTS(frame)), meta ? *meta->poses : PoseSet());
  if (meta && meta->poses->measurements) has_results_ = true;

  // A decoder may have only a few buffers to lend, so the pixels are copied.
  GstBuffer* held =
      frames_.emplace_back(keeps_pixels_ ? gst_buffer_copy_deep(frame) : gst_buffer_new()).get();
  if (!keeps_pixels_) {
    gst_buffer_copy_into(held, frame, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
    if (meta) gst::attach(held, *meta, pad_.get());
  }
  bytes_ += gst_buffer_get_size(held);

  GstFlowReturn flow = GST_FLOW_OK;
  while (flow == GST_FLOW_OK && (smoother_.is_ready() || bytes_ > kMostBytes)) flow = release();
  return flow;
}

GstFlowReturn LookAhead::release() {
  gst::Buffer frame = std::move(frames_.front());
  frames_.pop_front();
  bytes_ -= gst_buffer_get_size(frame.get());
  auto poses = std::make_shared<const PoseSet>(smoother_.pop());
  if (const auto* causal = gst::find<gst::PoseMeta>(frame.get())) {
    gst::PoseMeta meta{std::move(poses), causal->counters};
    gst::detach(frame.get(), causal);
    gst::attach(frame.get(), std::move(meta), pad_.get());
  }
  // Pushing it would bring it back to the probe.
  const Pad next(gst_pad_get_peer(pad_.get()));
  return gst_pad_chain(next.get(), frame.release());
}

// The poses are written down even if the picture has failed. No source hears of that failure any more.
void LookAhead::release_all() {
  bool is_refused = false;
  while (!frames_.empty()) is_refused |= release() == GST_FLOW_NOT_NEGOTIATED;
  if (is_refused) GST_ELEMENT_FLOW_ERROR(GST_PAD_PARENT(pad_.get()), GST_FLOW_NOT_NEGOTIATED);
}

}  // namespace sinew::tools
