#include "gst-plugins/video/video_stream.h"

#include "gst-plugins/base/handles.h"

namespace sinew::gst {
namespace {

constexpr Time kLongestStep = std::chrono::hours(1);

std::optional<Time> time_or_none(GstClockTime time) {
  // Halving the range leaves room to add to it; 146 years is enough.
  return time < G_MAXINT64 / 2 ? std::optional(Time(time)) : std::nullopt;
}

std::optional<Orientation> orientation_in(GstEvent* tag_event) {
  GstTagList* tags = nullptr;
  gst_event_parse_tag(tag_event, &tags);
  GstVideoOrientationMethod method{};
  if (!gst_video_orientation_from_tag(tags, &method)) return std::nullopt;
  return static_cast<Orientation>(method);
}

}  // namespace

void VideoStream::observe(GstEvent* event) {
  if (starts_afresh(event)) {
    last_time_.reset();
    correction_ = {};
  }
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) orientation_.reset();
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) gst_event_copy_segment(event, &segment_);
  if (GST_EVENT_TYPE(event) == GST_EVENT_TAG) {
    if (const auto tagged = orientation_in(event)) orientation_ = tagged;
  }
  if (const GstCaps* caps = caps_in(event)) format_ = VideoFormat::from_caps(caps);
}

const VideoFormat& VideoStream::format() const {
  if (!format_) fail("a frame came before any caps; set the source's caps");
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

FrameStamp VideoStream::stamp(GstBuffer* buffer) {
  FrameStamp stamp{
      .time = steady_time(buffer), .pts = pts_of(buffer), .geometry = format().geometry_of(buffer)};
  stamp.geometry.orientation = orientation_.value_or(Orientation::Identity);
  return stamp;
}

// A missing, repeated or earlier timestamp counts as one frame after the last. A leap is cut short, or a
// clock that jumped to and fro would soon run this out of range.
Time VideoStream::steady_time(GstBuffer* buffer) {
  const std::optional<Time> given = running_time(buffer);
  if (!last_time_) return last_time_.emplace(given.value_or(Time(0)));
  Time step = given ? *given - (*last_time_ - correction_) : Time(0);
  if (step <= Time(0)) step = format().frame_duration().value_or(kUsualFrameDuration);
  *last_time_ += std::min(step, kLongestStep);
  if (given) correction_ = *last_time_ - *given;
  return *last_time_;
}

bool starts_afresh(const GstEvent* event) {
  return event->type == GST_EVENT_FLUSH_STOP || event->type == GST_EVENT_STREAM_START;
}

std::optional<Time> pts_of(const GstBuffer* buffer) { return time_or_none(buffer->pts); }

bool upstream_is_live(GstPad* sink_pad) {
  const Query query(gst_query_new_latency());
  gboolean live = false;
  if (gst_pad_peer_query(sink_pad, query.get()))
    gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
  return live;
}

}  // namespace sinew::gst
