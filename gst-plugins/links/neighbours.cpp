#include "gst-plugins/links/neighbours.h"

#include <gst/video/video.h>

#include <set>
#include <vector>

namespace sinew::gst {
namespace {

/// The elements that data reaches from a source pad, or passes on its way to a sink pad.
struct Walk {
  explicit Walk(GstPad* pad) { step(pad, this); }

  static gboolean step(GstPad* pad, gpointer self) {
    Walk& walk = *static_cast<Walk*>(self);
    const Object<GstPad> peer(gst_pad_get_peer(pad));
    if (!peer || !walk.visited.insert(peer.get()).second) return false;
    Object<GstElement> element(gst_pad_get_parent_element(peer.get()));
    if (element && !GST_IS_BIN(element.get())) walk.elements.push_back(std::move(element));
    return gst_pad_forward(peer.get(), step, self);
  }

  std::set<GstPad*> visited;
  std::vector<Object<GstElement>> elements;
};

Size size_at(GstElement* element, const char* pad_name) {
  const Object<GstPad> pad(gst_element_get_static_pad(element, pad_name));
  const Caps caps(pad ? gst_pad_get_current_caps(pad.get()) : nullptr);
  Size size;
  if (caps) {
    gst_structure_get(gst_caps_get_structure(caps.get(), 0), "width", G_TYPE_INT, &size.width, "height",
                      G_TYPE_INT, &size.height, nullptr);
  }
  return size;
}

}  // namespace

std::optional<bool> scaler_adds_borders(GstPad* src_pad, Size from, Size to) {
  std::set<bool> answers;
  for (const Object<GstElement>& element : Walk(src_pad).elements) {
    if (size_at(element.get(), "sink") != from || size_at(element.get(), "src") != to) continue;
    gboolean adds = false;
    if (g_object_class_find_property(G_OBJECT_GET_CLASS(element.get()), "add-borders")) {
      g_object_get(element.get(), "add-borders", &adds, nullptr);
    } else if (from == to) {
      continue;  // Only the pixels' shape changes, and this is one of the many elements that keep the size.
    }
    answers.insert(adds);
  }
  return answers.size() == 1 ? std::optional(*answers.begin()) : std::nullopt;
}

bool is_turned_upstream(GstPad* sink_pad, Orientation tagged) {
  for (const Object<GstElement>& element : Walk(sink_pad).elements) {
    if (!GST_IS_VIDEO_DIRECTION(element.get())) continue;
    GstVideoOrientationMethod done{};
    g_object_get(element.get(), "video-direction", &done, nullptr);
    if (done != GST_VIDEO_ORIENTATION_AUTO && static_cast<Orientation>(done) != tagged) continue;
    // The tag must have passed the element, and not have been added after it.
    const Object<GstPad> pad(gst_element_get_static_pad(element.get(), "src"));
    for (guint i = 0;
         const Event event{pad ? gst_pad_get_sticky_event(pad.get(), GST_EVENT_TAG, i) : nullptr}; ++i) {
      if (orientation_in(event.get()) == tagged) return true;
    }
  }
  return false;
}

std::string model_file_upstream(GstPad* sink_pad) {
  for (const Object<GstElement>& element : Walk(sink_pad).elements) {
    const GParamSpec* property =
        g_object_class_find_property(G_OBJECT_GET_CLASS(element.get()), "model-file");
    if (!property || property->value_type != G_TYPE_STRING) continue;
    g_autofree char* path = nullptr;
    g_object_get(element.get(), "model-file", &path, nullptr);
    if (path) return path;
  }
  return {};
}

std::optional<Orientation> orientation_in(GstEvent* tag_event) {
  GstTagList* tags = nullptr;
  gst_event_parse_tag(tag_event, &tags);
  GstVideoOrientationMethod method{};
  if (!gst_video_orientation_from_tag(tags, &method)) return std::nullopt;
  return static_cast<Orientation>(method);
}

}  // namespace sinew::gst
