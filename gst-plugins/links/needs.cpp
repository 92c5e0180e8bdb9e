#include "gst-plugins/links/needs.h"

#include "gst-plugins/links/parcel.h"

namespace sinew::gst {
namespace {

struct NeedsParcel {
  static constexpr const char* kName = "sinew-needs";
  const void* consumer;
  Needs needs;
};

}  // namespace

void send_needs(GstPad* sink_pad, const Needs& needs) {
  auto parcel = std::make_shared<NeedsParcel>(NeedsParcel{sink_pad, needs});
  gst_pad_push_event(sink_pad,
                     gst_event_new_custom(GST_EVENT_CUSTOM_UPSTREAM, wrap_parcel(std::move(parcel))));
}

bool needs_are_due(const GstEvent* event) {
  // A flushing pad drops events, so a change made during a seek is repeated with the new segment.
  return event->type == GST_EVENT_STREAM_START || event->type == GST_EVENT_CAPS ||
         event->type == GST_EVENT_SEGMENT;
}

bool NeedsBook::note(GstEvent* event) {
  const auto* parcel = unwrap_parcel<NeedsParcel>(gst_event_get_structure(event));
  if (!parcel) return false;
  const std::lock_guard lock(mutex_);
  by_consumer_[parcel->consumer] = parcel->needs;
  return true;
}

Needs NeedsBook::merged() const {
  const std::lock_guard lock(mutex_);
  Needs all;
  for (const auto& [consumer, needs] : by_consumer_) {
    all.poses |= needs.poses;
    all.masks |= needs.masks;
    all.mirrored |= needs.mirrored;
    all.default_tensors |= needs.default_tensors;
    all.tensors.insert(all.tensors.end(), needs.tensors.begin(), needs.tensors.end());
    all.pictures.insert(all.pictures.end(), needs.pictures.begin(), needs.pictures.end());
  }
  return all;
}

void NeedsBook::clear() {
  const std::lock_guard lock(mutex_);
  by_consumer_.clear();
}

}  // namespace sinew::gst
