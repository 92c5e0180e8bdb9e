#include "gst-plugins/video/video_stream.h"

#include <gst/allocators/allocators.h>

#include "gst-plugins/links/neighbours.h"

namespace sinew::gst {
namespace {

std::optional<Time> time_or_none(GstClockTime time) {
  // Halving the range leaves room to add to it; 146 years is enough.
  return time < G_MAXINT64 / 2 ? std::optional(Time(time)) : std::nullopt;
}

}  // namespace

void VideoStream::observe(GstEvent* event, GstPad* sink_pad) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) orientation_.reset();
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) gst_event_copy_segment(event, &segment_);
  if (GST_EVENT_TYPE(event) == GST_EVENT_TAG) {
    if (const auto tagged = orientation_in(event))
      orientation_ = is_turned_upstream(sink_pad, *tagged) ? std::nullopt : tagged;
  }
  if (const GstCaps* caps = caps_in(event)) {
    const bool is_video = g_str_has_prefix(gst_structure_get_name(gst_caps_get_structure(caps, 0)), "video/");
    format_ = is_video ? std::optional(VideoFormat::from_caps(caps)) : std::nullopt;
  }
}

const VideoFormat& VideoStream::format() const {
  if (!format_) fail(ErrorKind::Frame, "a frame came before any caps; set the source's caps");
  return *format_;
}

std::optional<Time> VideoStream::running_time(GstBuffer* buffer) const {
  if (segment_.format != GST_FORMAT_TIME) return pts_of(buffer);
  return time_or_none(gst_segment_to_running_time(&segment_, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer)));
}

std::optional<Time> VideoStream::position(GstBuffer* buffer) const {
  if (segment_.format != GST_FORMAT_TIME) return pts_of(buffer);
  return time_or_none(gst_segment_to_stream_time(&segment_, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer)));
}

bool starts_afresh(const GstEvent* event) {
  return event->type == GST_EVENT_FLUSH_STOP || event->type == GST_EVENT_STREAM_START;
}

std::optional<Time> pts_of(const GstBuffer* buffer) { return time_or_none(buffer->pts); }

bool accept_dmabuf_layouts(GstQuery* allocation) {
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(allocation, &caps, nullptr);
  if (!caps || gst_caps_get_size(caps) == 0 ||
      !gst_caps_features_contains(gst_caps_get_features(caps, 0), GST_CAPS_FEATURE_MEMORY_DMABUF))
    return false;
  return gst_query_find_allocation_meta(allocation, GST_VIDEO_META_API_TYPE, nullptr) ||
         accept_any_strides(allocation);
}

bool upstream_is_live(GstPad* sink_pad) {
  const Query query(gst_query_new_latency());
  gboolean live = false;
  if (gst_pad_peer_query(sink_pad, query.get()))
    gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
  return live;
}

}  // namespace sinew::gst
