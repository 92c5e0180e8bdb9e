#include "gst-plugins/links/needs.h"

#include "gst-plugins/links/payload.h"

namespace sinew::gst {
namespace {

struct NeedsPayload {
  static constexpr const char* kName = "sinew-needs";
  GstPad* consumer;
  Needs needs;
};

bool is_in_a_pipeline(GstPad* pad) {
  Object<GstObject> parent(gst_pad_get_parent(pad));
  while (parent && !GST_IS_PIPELINE(parent.get())) parent.reset(gst_object_get_parent(parent.get()));
  return parent != nullptr;
}

}  // namespace

bool send_needs(GstPad* sink_pad, const std::function<Needs()>& current_needs) {
  bool is_heard = false;
  std::optional<Needs> sent;
  for (Needs needs = current_needs(); needs != sent; needs = current_needs()) {
    GstStructure* payload = wrap_payload(NeedsPayload{sink_pad, sent.emplace(needs)});
    is_heard = gst_pad_push_event(sink_pad, gst_event_new_custom(GST_EVENT_CUSTOM_UPSTREAM, payload));
  }
  return is_heard;
}

void wait_for_needs(GstPad* src_pad) {
  // Nobody answers it, so it goes down every branch of a tee. GStreamer has no serialised custom query, so
  // this takes the number after GST_QUERY_CUSTOM's.
  constexpr auto kSerialized = static_cast<GstQueryType>(
      GST_QUERY_MAKE_TYPE(101, GST_QUERY_TYPE_DOWNSTREAM | GST_QUERY_TYPE_SERIALIZED));
  gst_pad_peer_query(
      src_pad, Query(gst_query_new_custom(kSerialized, gst_structure_new_empty("sinew-barrier"))).get());
}

bool needs_are_due(const GstEvent* event) {
  // A flushing pad drops events, so a change made during a seek is repeated with the new segment.
  return event->type == GST_EVENT_STREAM_START || event->type == GST_EVENT_CAPS ||
         event->type == GST_EVENT_SEGMENT;
}

bool NeedsBook::note(GstEvent* event) {
  const auto* payload = unwrap_payload<NeedsPayload>(gst_event_get_structure(event));
  if (!payload) return false;
  const std::lock_guard lock(mutex_);
  by_consumer_[Object<GstPad>(GST_PAD(gst_object_ref(payload->consumer)))] = payload->needs;
  return true;
}

// One that has merely stopped still counts, or every pipeline would plan anew as it shuts down.
bool NeedsBook::forget_departed() {
  const std::lock_guard lock(mutex_);
  return std::erase_if(by_consumer_, [](const auto& entry) {
    return !gst_pad_is_active(entry.first.get()) && !is_in_a_pipeline(entry.first.get());
  });
}

bool NeedsBook::empty() const {
  const std::lock_guard lock(mutex_);
  return by_consumer_.empty();
}

Needs NeedsBook::merged() const {
  const std::lock_guard lock(mutex_);
  Needs all;
  for (const auto& [consumer, needs] : by_consumer_) all += needs;
  return all;
}

void NeedsBook::clear() {
  const std::lock_guard lock(mutex_);
  by_consumer_.clear();
}

}  // namespace sinew::gst
