#include "tools/pose/probes.h"

#include <utility>

#include "gst-plugins/base/tags.h"

namespace sinew::tools {
namespace {

std::optional<Time> convert_time(GstPad* pad, GstClockTime stamp,
                                 decltype(gst_segment_to_stream_time) convert) {
  const std::optional<GstSegment> segment = segment_of(pad);
  if (!segment || stamp >= segment->stop) return std::nullopt;
  const GstClockTime time = convert(&*segment, GST_FORMAT_TIME, stamp);
  return GST_CLOCK_TIME_IS_VALID(time) ? std::optional(Time(time)) : std::nullopt;
}

}  // namespace

gulong add_probe(GstPad* pad, GstPadProbeType type,
                 std::function<GstPadProbeReturn(GstPadProbeInfo*)> probe) {
  using Probe = decltype(probe);
  return gst_pad_add_probe(
      pad, type,
      [](GstPad*, GstPadProbeInfo* info, gpointer data) { return (*static_cast<Probe*>(data))(info); },
      new Probe(std::move(probe)), [](gpointer data) { delete static_cast<Probe*>(data); });
}

void on_caps(GstPad* pad, std::function<void(const GstStructure*)> notify) {
  add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [notify = std::move(notify)](GstPadProbeInfo* info) {
    if (GstEvent* event = GST_PAD_PROBE_INFO_EVENT(info); event->type == GST_EVENT_CAPS) {
      GstCaps* caps = nullptr;
      gst_event_parse_caps(event, &caps);
      notify(gst_caps_get_structure(caps, 0));
    }
    return GST_PAD_PROBE_OK;
  });
}

void drop_tags(GstPad* pad, std::function<bool(const char*)> unwanted) {
  add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [unwanted = std::move(unwanted)](GstPadProbeInfo* info) {
              info->data = gst::without_tags(gst::Event(GST_PAD_PROBE_INFO_EVENT(info)), unwanted).release();
              return GST_PAD_PROBE_OK;
            });
}

void on_bytes(GstPad* pad, std::function<void(uint64_t offset, GstPadProbeInfo*)> notify) {
  const auto type =
      static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM);
  add_probe(pad, type, [notify = std::move(notify), next = uint64_t{0}](GstPadProbeInfo* info) mutable {
    if (GST_IS_BUFFER(info->data)) {
      if (info->type & GST_PAD_PROBE_TYPE_PULL) next = info->offset;
      notify(std::exchange(next, next + gst_buffer_get_size(GST_PAD_PROBE_INFO_BUFFER(info))), info);
    } else if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) == GST_EVENT_SEGMENT) {
      const GstSegment* segment = nullptr;
      gst_event_parse_segment(GST_PAD_PROBE_INFO_EVENT(info), &segment);
      if (segment->format == GST_FORMAT_BYTES) next = segment->start;
    }
    return GST_PAD_PROBE_OK;
  });
}

std::string stream_id(GstPad* pad) {
  g_autofree char* id = gst_pad_get_stream_id(pad);
  return id ? id : "";
}

std::optional<GstSegment> segment_of(GstPad* pad) {
  const gst::Event event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
  const GstSegment* segment = nullptr;
  if (event) gst_event_parse_segment(event.get(), &segment);
  return segment && segment->format == GST_FORMAT_TIME ? std::optional(*segment) : std::nullopt;
}

std::optional<Time> stream_time(GstPad* pad, GstBuffer* buffer) {
  return convert_time(pad, GST_BUFFER_PTS(buffer), gst_segment_to_stream_time);
}

std::optional<Time> running_time(GstPad* pad, GstClockTime stamp) {
  return convert_time(pad, stamp, gst_segment_to_running_time);
}

}  // namespace sinew::tools
