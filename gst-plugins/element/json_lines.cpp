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
  FrameLabel label = labeller_.timed_label(frame.get());
  label.stream = get(kStreamId);
  const std::string line = line_for(frame.get(), label);
  Buffer text(gst_buffer_new_memdup(line.data(), line.size()));
  GST_BUFFER_PTS(text.get()) = GST_BUFFER_PTS(frame.get());
  GST_BUFFER_DURATION(text.get()) = GST_BUFFER_DURATION(frame.get());
  frame.reset();
  return push(std::move(text));
}

}  // namespace sinew::gst
