#include "gst-plugins/element/json_lines.h"

namespace sinew::gst {

const Property<std::string> JsonLines::kStreamId =
    text_property("stream-id", "A name for this stream, written in every line");

bool JsonLines::sink_event(Event event) {
  if (caps_in(event.get())) {
    const Caps caps(gst_caps_new_empty_simple(kCaps));
    return gst_pad_set_caps(src_pad(), caps.get());
  }
  return Element::sink_event(std::move(event));
}

bool JsonLines::sink_query(GstQuery* query) {
  return query->type == GST_QUERY_ALLOCATION ? accept_any_strides(query) : Element::sink_query(query);
}

GstFlowReturn JsonLines::chain(Buffer frame) {
  if (!live_) live_ = upstream_is_live(sink_pad());
  FrameLabel label{.pts = pts_of(frame.get()),
                   .size = stream().format().stored_size(frame.get()),
                   .orientation = stream().orientation(),
                   .stream = get(kStreamId)};
  if (*live_) {
    label.time = capture_time(frame.get());
  } else {
    label.position = stream().position(frame.get());
  }

  const std::string line = line_for(frame.get(), label);
  Buffer text(gst_buffer_new_memdup(line.data(), line.size()));
  GST_BUFFER_PTS(text.get()) = GST_BUFFER_PTS(frame.get());
  GST_BUFFER_DURATION(text.get()) = GST_BUFFER_DURATION(frame.get());
  frame.reset();
  return push(std::move(text));
}

std::chrono::system_clock::time_point JsonLines::capture_time(GstBuffer* frame) const {
  const auto now = std::chrono::system_clock::now();
  const GstClockTime running_now = gst_element_get_current_running_time(shell());
  const std::optional<Time> captured = stream().running_time(frame);
  if (!captured || !GST_CLOCK_TIME_IS_VALID(running_now)) return now;
  return now - std::max(Time(running_now) - *captured, Time(0));
}

}  // namespace sinew::gst
