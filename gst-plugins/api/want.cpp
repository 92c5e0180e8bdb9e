#include "gst-plugins/api/sinew/sinew.h"
#include "gst-plugins/links/needs.h"

namespace {

using sinew::Needs;

constexpr const char* kKey = "sinew-want";

// Guards the needs that are kept on pads.
std::mutex mutex;

void say_needs(GstPad* pad) {
  sinew::gst::send_needs(pad, [&] {
    const std::lock_guard lock(mutex);
    return *static_cast<Needs*>(g_object_get_data(G_OBJECT(pad), kKey));
  });
}

GstPadProbeReturn on_event(GstPad* pad, GstPadProbeInfo* info, gpointer) {
  if (sinew::gst::needs_are_due(GST_PAD_PROBE_INFO_EVENT(info))) say_needs(pad);
  return GST_PAD_PROBE_OK;
}

}  // namespace

gboolean sinew_want(GstElement* element, gboolean masks, const char* const* tensors) {
  g_return_val_if_fail(GST_IS_ELEMENT(element), false);
  const sinew::gst::Object<GstPad> pad(gst_element_get_static_pad(element, "sink"));
  if (!pad) return false;

  auto needs = std::make_unique<Needs>(Needs{{.masks = masks != 0}});
  for (; tensors && *tensors; ++tensors) needs->outputs.tensors.emplace_back(*tensors);
  std::unique_lock lock(mutex);
  const bool first = !g_object_get_data(G_OBJECT(pad.get()), kKey);
  g_object_set_data_full(G_OBJECT(pad.get()), kKey, needs.release(),
                         [](gpointer kept) { delete static_cast<Needs*>(kept); });
  lock.unlock();

  if (first) gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_event, nullptr, nullptr);
  say_needs(pad.get());
  return true;
}
