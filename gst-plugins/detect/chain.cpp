#include "gst-plugins/detect/chain.h"

#include <gst/video/video.h>

#include <algorithm>

#include "gst-plugins/elements.h"
#include "gst-plugins/video/video_format.h"

namespace sinew::gst {
namespace {

Object<GstElement> own(gpointer floating) {
  return Object<GstElement>(floating ? GST_ELEMENT(gst_object_ref_sink(floating)) : nullptr);
}

Object<GstPad> pad_of(GstElement* element, const char* name) {
  return Object<GstPad>(gst_element_get_static_pad(element, name));
}

GstPad* add_ghost_pad(GstBin* bin, const char* name, GstElement* target) {
  GstPad* pad = gst_ghost_pad_new_from_template(name, pad_of(target, name).get(),
                                                gst_element_get_pad_template(GST_ELEMENT(bin), name));
  gst_element_add_pad(GST_ELEMENT(bin), pad);
  return pad;
}

/// The caps are settled when the next frame comes.
void link(GstElement* from, GstElement* to) {
  gst_element_link_pads_full(from, "src", to, "sink", GST_PAD_LINK_CHECK_NOTHING);
}

GstCaps* readable() {
  static GstCaps* const caps = [] {
    GstCaps* parsed = gst_caps_from_string(tensorconvert_spec().sink_caps.c_str());
    GST_MINI_OBJECT_FLAG_SET(parsed, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
    return parsed;
  }();
  return caps;
}

/// System memory, in each raw format that tensorconvert lacks.
Caps foreign() {
  static const std::string formats = [] {
    std::string list;
    guint count = 0;
    const GstVideoFormat* all = gst_video_formats_raw(&count);
    for (guint i = 0; i < count; ++i) {
      const char* name = gst_video_format_to_string(all[i]);
      const Caps one(gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, name, nullptr));
      if (!gst_caps_can_intersect(one.get(), readable()))
        list += (list.empty() ? "" : ", ") + std::string(name);
    }
    return "video/x-raw, format = (string) { " + list + " }";
  }();
  return Caps(gst_caps_from_string(formats.c_str()));
}

/// The frames in `frames` as a converter could make them, in the formats of `formats`.
Caps converted(GstCaps* frames, GstCaps* formats) {
  const Caps system_memory(gst_caps_new_empty_simple("video/x-raw"));
  Caps any_format(gst_caps_make_writable(gst_caps_intersect(frames, system_memory.get())));
  for (guint i = 0; i < gst_caps_get_size(any_format.get()); ++i) {
    gst_structure_remove_fields(gst_caps_get_structure(any_format.get(), i), "format", "colorimetry",
                                "chroma-site", nullptr);
  }
  return Caps(gst_caps_intersect(any_format.get(), formats));
}

Caps filtered(Caps caps, GstCaps* filter) {
  return filter ? Caps(gst_caps_intersect_full(filter, caps.get(), GST_CAPS_INTERSECT_FIRST))
                : std::move(caps);
}

}  // namespace

Stage::Stage(const std::string& prefix) {
  for (size_t i = 0; i < elements_.size(); ++i) {
    const ElementSpec& spec = *specs()[i];
    elements_[i] =
        own(g_object_new(g_type_from_name(spec.type_name), "name", (prefix + spec.name).c_str(), nullptr));
  }
}

std::array<const ElementSpec*, 3> Stage::specs() {
  return {&tensorconvert_spec(), &infer_spec(), &poseparse_spec()};
}

GObject* Stage::owner_of(const char* property) const {
  const auto owner = std::find_if(elements_.begin(), elements_.end(), [&](const auto& element) {
    return g_object_class_find_property(G_OBJECT_GET_CLASS(element.get()), property);
  });
  return G_OBJECT(owner->get());
}

Chain::Chain(GstBin* bin, std::function<void()> before_frame)
    : bin_(bin),
      before_frame_(std::move(before_frame)),
      converter_(own(gst_element_factory_make("videoconvert", "convert"))) {
  GstElement* previous = nullptr;
  for (const auto& element : last_.elements()) {
    gst_bin_add(bin, element.get());
    if (previous) link(previous, element.get());
    previous = element.get();
  }
  sink_pad_ = add_ghost_pad(bin, "sink", last_.elements().front().get());
  gst_pad_set_query_function_full(add_ghost_pad(bin, "src", last_.parser()), src_query, this, nullptr);
  gst_pad_add_probe(sink_pad_, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, before_data, this, nullptr);
  gst_pad_set_event_function_full(sink_pad_, sink_event, this, nullptr);
  gst_pad_set_query_function_full(sink_pad_, sink_query, this, nullptr);
}

void Chain::use(const ModelStages& stages) {
  if (stages.paths.size() > 1) g_object_set(detector_.infer(), "model", stages.paths[0].c_str(), nullptr);
  has_detector_ = stages.paths.size() > 1;
  g_object_set(last_.infer(), "model", stages.paths.back().c_str(), nullptr);
}

void Chain::start() {
  refuses_frames_ = false;
  relink(converter_linked_);
}

// The streaming thread may have started an element just after the bin had stopped its children.
void Chain::stop() {
  for (GstElement* element : optional_elements()) gst_element_set_state(element, GST_STATE_READY);
}

GstPadProbeReturn Chain::before_data(GstPad*, GstPadProbeInfo* info, gpointer self) {
  Chain& chain = *static_cast<Chain*>(self);
  if (info->type & GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM) {
    GstCaps* caps = caps_in(GST_PAD_PROBE_INFO_EVENT(info));
    if (caps) chain.take_caps(caps);
    return caps && chain.refuses_frames_ ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
  }
  if (chain.refuses_frames_) {
    gst_mini_object_unref(GST_MINI_OBJECT_CAST(info->data));
    GST_PAD_PROBE_INFO_FLOW_RETURN(info) = Element::kRefused;
    return GST_PAD_PROBE_HANDLED;
  }
  chain.before_frame_();
  chain.relink(chain.converter_linked_);
  return GST_PAD_PROBE_OK;
}

void Chain::take_caps(GstCaps* caps) {
  if (refuses_frames_) return;
  const bool with_converter = converter_ && !gst_caps_can_intersect(caps, readable());
  try {
    // The converter would allocate a frame before tensorconvert could refuse it.
    if (with_converter) VideoFormat::from_caps(caps);
    relink(with_converter);
  } catch (const Error& error) {
    refuses_frames_ = true;
    GST_ELEMENT_ERROR(bin_, STREAM, FAILED, ("%s", error.what()), (nullptr));
  }
}

gboolean Chain::sink_event(GstPad* pad, GstObject* bin, GstEvent* event) {
  std::unique_lock lock(static_cast<Chain*>(pad->eventdata)->links_mutex_, std::defer_lock);
  if (event->type == GST_EVENT_FLUSH_START) lock.lock();
  return gst_pad_event_default(pad, bin, event);
}

std::vector<GstElement*> Chain::optional_elements() const {
  std::vector<GstElement*> elements;
  if (converter_linked_) elements.push_back(converter_.get());
  if (detector_linked_) {
    for (const auto& element : detector_.elements()) elements.push_back(element.get());
  }
  return elements;
}

void Chain::relink(bool with_converter) {
  const bool with_detector = has_detector();
  if (with_converter == converter_linked_ && with_detector == detector_linked_) return;
  // The detector may still hold frames, which must leave before the next one takes another way.
  if (detector_linked_)
    gst_pad_query(pad_of(detector_.infer(), "sink").get(), Query(gst_query_new_drain()).get());

  const std::vector<GstElement*> before = optional_elements();
  converter_linked_ = with_converter;
  detector_linked_ = with_detector;
  const std::vector<GstElement*> after = optional_elements();

  for (GstElement* element : after) {
    if (std::ranges::count(before, element) > 0) continue;
    gst_bin_add(bin_, element);
    gst_element_set_locked_state(element, false);
    gst_element_sync_state_with_parent(element);
  }
  link_anew(before, after);
  for (GstElement* element : before) {
    if (std::ranges::count(after, element) > 0) continue;
    // Or a change of state that the bin has begun could start it again.
    gst_element_set_locked_state(element, true);
    gst_bin_remove(bin_, element);
    gst_element_set_state(element, GST_STATE_NULL);
  }
}

void Chain::link_anew(const std::vector<GstElement*>& before, const std::vector<GstElement*>& after) {
  const std::lock_guard lock(links_mutex_);
  gst_ghost_pad_set_target(GST_GHOST_PAD(sink_pad_), nullptr);
  for (GstElement* element : before) {
    const Object<GstPad> src = pad_of(element, "src");
    if (const Object<GstPad> peer{gst_pad_get_peer(src.get())}) gst_pad_unlink(src.get(), peer.get());
  }
  GstElement* head = last_.elements().front().get();
  for (auto element = after.rbegin(); element != after.rend(); head = *element++) link(*element, head);
  gst_ghost_pad_set_target(GST_GHOST_PAD(sink_pad_), pad_of(head, "sink").get());
}

void Chain::add_pad_templates(GstElementClass* bin_class) {
  const Caps all(gst_caps_merge(gst_caps_copy(readable()), converted(readable(), foreign().get()).release()));
  GST_MINI_OBJECT_FLAG_SET(all.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template(bin_class,
                                     gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, all.get()));
  gst_element_class_add_pad_template(bin_class,
                                     gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, readable()));
}

/// Formats that need no conversion come first, whatever order the filter has.
Caps Chain::acceptable_caps(GstCaps* filter) const {
  Caps native(gst_pad_query_caps(pad_of(last_.elements().front().get(), "sink").get(), nullptr));
  Caps others = converter_ ? converted(native.get(), foreign().get()) : Caps(gst_caps_new_empty());
  return Caps(gst_caps_merge(filtered(std::move(native), filter).release(),
                             filtered(std::move(others), filter).release()));
}

Caps Chain::producible_caps(GstCaps* filter) const {
  const Caps offered(gst_pad_peer_query_caps(sink_pad_, nullptr));
  Caps native(gst_caps_intersect_full(offered.get(), readable(), GST_CAPS_INTERSECT_FIRST));
  Caps others = converted(Caps(gst_caps_intersect(offered.get(), foreign().get())).get(), readable());
  return filtered(Caps(gst_caps_merge(native.release(), others.release())), filter);
}

gboolean Chain::src_query(GstPad* pad, GstObject* bin, GstQuery* query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS) return gst_pad_query_default(pad, bin, query);
  GstCaps* filter = nullptr;
  gst_query_parse_caps(query, &filter);
  gst_query_set_caps_result(query, static_cast<Chain*>(pad->querydata)->producible_caps(filter).get());
  return true;
}

gboolean Chain::sink_query(GstPad* pad, GstObject* bin, GstQuery* query) {
  const Chain& chain = *static_cast<Chain*>(pad->querydata);
  GstCaps* caps = nullptr;
  switch (GST_QUERY_TYPE(query)) {
    case GST_QUERY_CAPS:
      gst_query_parse_caps(query, &caps);
      gst_query_set_caps_result(query, chain.acceptable_caps(caps).get());
      return true;
    case GST_QUERY_ACCEPT_CAPS:
      gst_query_parse_accept_caps(query, &caps);
      gst_query_set_accept_caps_result(query, !gst_caps_is_empty(chain.acceptable_caps(caps).get()));
      return true;
    case GST_QUERY_ALLOCATION:
      return !chain.refuses_frames_ && gst_pad_query_default(pad, bin, query);
    default:
      return gst_pad_query_default(pad, bin, query);
  }
}

}  // namespace sinew::gst
