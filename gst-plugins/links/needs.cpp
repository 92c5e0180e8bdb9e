#include "gst-plugins/links/needs.h"

#include "gst-plugins/links/parcel.h"

namespace sinew::gst {
namespace {

struct NeedsParcel {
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

void send_needs(GstPad* sink_pad, const std::function<Needs()>& current_needs) {
  std::optional<Needs> sent;
  for (Needs needs = current_needs(); needs != sent; needs = current_needs()) {
    auto parcel = std::make_shared<NeedsParcel>(NeedsParcel{sink_pad, sent.emplace(needs)});
    gst_pad_push_event(sink_pad,
                       gst_event_new_custom(GST_EVENT_CUSTOM_UPSTREAM, wrap_parcel(std::move(parcel))));
  }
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
  by_consumer_[Object<GstPad>(GST_PAD(gst_object_ref(parcel->consumer)))] = parcel->needs;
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
