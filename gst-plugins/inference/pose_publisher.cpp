#include "gst-plugins/inference/pose_publisher.h"

#include "core/pose/pose_json.h"
#include "gst-plugins/inference/properties.h"
#include "gst-plugins/links/payload.h"

namespace sinew::gst {
namespace {

/// By the segment that the frame leaves in. The sink pad may have had a later one by now.
GstClockTime running_time_at(GstPad* src_pad, const GstBuffer* frame) {
  const Event event(gst_pad_get_sticky_event(src_pad, GST_EVENT_SEGMENT, 0));
  const GstSegment* segment = nullptr;
  if (event) gst_event_parse_segment(event.get(), &segment);
  if (!segment || segment->format != GST_FORMAT_TIME) return frame->pts;
  return gst_segment_to_running_time(segment, GST_FORMAT_TIME, frame->pts);
}

}  // namespace

void PosePublisher::add_signals(GstElementClass* shell_class) {
  g_signal_new("poses", G_TYPE_FROM_CLASS(shell_class), G_SIGNAL_RUN_LAST, 0, nullptr, nullptr, nullptr,
               G_TYPE_NONE, 1, GST_TYPE_BUFFER | G_SIGNAL_TYPE_STATIC_SCOPE);
}

void PosePublisher::publish(GstBuffer* frame, const TensorMeta& meta, Size size,
                            std::optional<Orientation> orientation) {
  const auto found = meta.result.poses.find(tracker_);
  const auto poses = std::make_shared<PoseSet>(found == meta.result.poses.end() ? PoseSet() : *found->second);
  transform(*poses, meta.to_frame);
  detach(frame, find<PoseMeta>(frame));
  attach(frame, PoseMeta{poses, meta.counters}, element_.src_pad());

  const Inference* inference = meta.result.inference.get();
  // A finder's results are for the next stage, which publishes the poses.
  if (inference && inference->model->role == Role::Detector) return;
  GST_DEBUG_OBJECT(element_.shell(), "%zu people at %" GST_TIME_FORMAT, poses->poses.size(),
                   GST_TIME_ARGS(frame->pts));
  if (element_.get(kStandardMetas))
    standard_metas_.attach(frame, size, *poses, meta.result.epoch,
                           running_time_at(element_.src_pad(), frame));
  g_signal_emit_by_name(element_.shell(), "poses", frame);
  if (!element_.get(kPostMessages)) return;
  GstStructure* content = wrap_payload(PoseMessage{poses});
  const std::string json = pose_json_line({pts_of(frame), size, orientation}, *poses);
  gst_structure_set(content, "pts", G_TYPE_UINT64, frame->pts, "json", G_TYPE_STRING, json.c_str(), nullptr);
  gst_element_post_message(element_.shell(), gst_message_new_element(GST_OBJECT(element_.shell()), content));
}

}  // namespace sinew::gst
