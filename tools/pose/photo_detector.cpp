#include "tools/pose/photo_detector.h"

#include "core/base/error.h"
#include "tools/pose/signals.h"

namespace sinew::tools {
namespace {

constexpr const char* kResultMessage = "sinew-photo-done";

}  // namespace

void PhotoDetector::start() {
  pipeline_ = make_pipeline();
  const Element analysis = make_analysis(options_, Footage::Photo);
  const Element sink = make_bin("fakesink async=false enable-last-sample=false");
  gst_bin_add_many(GST_BIN(pipeline_.get()), analysis.get(), sink.get(), nullptr);
  gst_element_link(analysis.get(), sink.get());
  // The pipeline's own message comes only for the first photo.
  add_probe(
      pad_of(sink.get(), "sink").get(), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, [this](GstPadProbeInfo* info) {
        if (GST_IS_BUFFER(info->data)) {
          result_.reset(gst_buffer_ref(GST_PAD_PROBE_INFO_BUFFER(info)));
        } else if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) == GST_EVENT_EOS) {
          gst_element_post_message(
              pipeline_.get(), gst_message_new_application(nullptr, gst_structure_new_empty(kResultMessage)));
        }
        return GST_PAD_PROBE_OK;
      });
  feed_.reset(GST_PAD(gst_object_ref_sink(gst_pad_new("feed", GST_PAD_SRC))));
  gst_pad_set_active(feed_.get(), true);
  gst_pad_link_full(feed_.get(), pad_of(analysis.get(), "sink").get(), GST_PAD_LINK_CHECK_NOTHING);
  gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
}

void PhotoDetector::stop() {
  if (pipeline_) gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  pipeline_.reset();
  result_.reset();
}

gst::Buffer PhotoDetector::detect(const Input& input, GstCaps* caps, gst::Buffer photo) {
  const std::lock_guard lock(mutex_);
  if (pipeline_) {
    // A flush makes the detector forget the people that it has followed.
    gst_pad_push_event(feed_.get(), gst_event_new_flush_start());
    gst_pad_push_event(feed_.get(), gst_event_new_flush_stop(true));
  } else {
    start();
  }
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  for (GstEvent* event :
       {gst_event_new_stream_start("photos"), gst_event_new_caps(caps), gst_event_new_segment(&segment)})
    gst_pad_push_event(feed_.get(), event);
  gst_pad_push(feed_.get(), photo.release());
  gst_pad_push_event(feed_.get(), gst_event_new_eos());
  try {
    if (wait_for_result(input)) return std::move(result_);
  } catch (const Error&) {
    stop();
    throw;
  }
  stop();
  return nullptr;
}

bool PhotoDetector::wait_for_result(const Input& input) {
  while (!is_interrupted()) {
    const gst::Message message = next_message(pipeline_.get());
    if (!message) continue;
    if (message->type == GST_MESSAGE_ERROR) fail(text_of(message.get()));
    if (message->type == GST_MESSAGE_WARNING) input.say("warning: " + text_of(message.get()));
    if (!gst_message_has_name(message.get(), kResultMessage)) continue;
    if (!result_) fail("the detector gave no result");
    return true;
  }
  return false;
}

}  // namespace sinew::tools
