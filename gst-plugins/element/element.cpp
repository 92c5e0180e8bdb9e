#include "gst-plugins/element/element.h"

#include <algorithm>

#include "core/base/error.h"

GST_DEBUG_CATEGORY(sinew_debug);

namespace sinew::gst {

struct ShellClass {
  GstElementClass parent;
  const ElementSpec* spec;
};

/// The GObject, and the C callbacks that lead from it to its Element.
struct Shell {
  GstElement parent;
  Element* element;

  static const ElementSpec& spec_of(gpointer shell_class) {
    return *static_cast<ShellClass*>(shell_class)->spec;
  }
  static GstElementClass* base_class() { return GST_ELEMENT_CLASS(g_type_class_peek(GST_TYPE_ELEMENT)); }

  static void init(GTypeInstance* instance, gpointer shell_class) {
    auto* shell = reinterpret_cast<Shell*>(instance);
    shell->element = spec_of(shell_class).create(&shell->parent).release();
  }

  static void finalize(GObject* object) {
    delete &Element::of(object);
    G_OBJECT_CLASS(base_class())->finalize(object);
  }

  static void set_property(GObject* object, guint id, const GValue* value, GParamSpec*) {
    Element& element = Element::of(object);
    {
      const std::lock_guard lock(element.values_mutex_);
      g_value_copy(value, &element.values_[id - 1]);
    }
    element.guarded(false, [&] {
      element.property_changed(*element.spec_.properties[id - 1]);
      return true;
    });
  }

  static void get_property(GObject* object, guint id, GValue* value, GParamSpec* property) {
    const Element& element = Element::of(object);
    if (!(property->flags & G_PARAM_WRITABLE)) return g_value_take_boxed(value, element.report());
    const std::lock_guard lock(element.values_mutex_);
    g_value_copy(&element.values_[id - 1], value);
  }

  /// A pad that has been shut down still lets serialised queries in, and they read what `stop` frees.
  static void stop(Element& element) {
    const std::unique_ptr<GRecMutexLocker, void (*)(GRecMutexLocker*)> lock(
        g_rec_mutex_locker_new(GST_PAD_GET_STREAM_LOCK(element.sink_pad_)), g_rec_mutex_locker_free);
    element.stop();
  }

  static GstStateChangeReturn change_state(GstElement* shell, GstStateChange change) {
    Element& element = Element::of(shell);
    return element.guarded(GST_STATE_CHANGE_FAILURE, [&] {
      if (change == GST_STATE_CHANGE_READY_TO_PAUSED) {
        element.failed_ = false;
        element.start();
      }
      if (change == GST_STATE_CHANGE_PAUSED_TO_READY) element.interrupt();
      const GstStateChangeReturn result = base_class()->change_state(shell, change);
      if (change == GST_STATE_CHANGE_PAUSED_TO_READY) stop(element);
      if (change == GST_STATE_CHANGE_READY_TO_NULL) element.release();
      return result;
    });
  }

  static GstFlowReturn chain(GstPad*, GstObject* shell, GstBuffer* raw) {
    Element& element = Element::of(shell);
    Buffer buffer(raw);
    if (element.failed_) return Element::kRefused;
    return element.guarded(Element::kRefused, [&] { return element.chain(std::move(buffer)); });
  }

  template <bool (Element::*handler)(Event)>
  static gboolean event(GstPad*, GstObject* shell, GstEvent* event) {
    Element& element = Element::of(shell);
    // Refusing the event as well would add a second error, about negotiation.
    return element.guarded(true, [&] { return (element.*handler)(Event(event)); });
  }

  template <bool (Element::*handler)(GstQuery*)>
  static gboolean query(GstPad*, GstObject* shell, GstQuery* query) {
    Element& element = Element::of(shell);
    // Nothing is to be allocated for frames that will be refused.
    if (element.failed_ && GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) return false;
    return element.guarded(false, [&] { return (element.*handler)(query); });
  }

  static void connect(GstPad* sink, GstPad* src) {
    gst_pad_set_chain_function(sink, chain);
    gst_pad_set_event_function(sink, event<&Element::sink_event>);
    gst_pad_set_query_function(sink, query<&Element::sink_query>);
    gst_pad_set_event_function(src, event<&Element::src_event>);
    gst_pad_set_query_function(src, query<&Element::src_query>);
  }

  static void add_template(GstElementClass* shell_class, const char* name, GstPadDirection direction,
                           const std::string& text) {
    const Caps caps(gst_caps_from_string(text.c_str()));
    GST_MINI_OBJECT_FLAG_SET(caps.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
    gst_element_class_add_pad_template(shell_class,
                                       gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps.get()));
  }

  static void init_class(gpointer shell_class, gpointer data) {
    static_cast<ShellClass*>(shell_class)->spec = static_cast<const ElementSpec*>(data);
    const ElementSpec& spec = spec_of(shell_class);

    GObjectClass* object_class = G_OBJECT_CLASS(shell_class);
    object_class->finalize = finalize;
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    guint id = 0;
    for (const PropertySpec* property : spec.properties) {
      g_object_class_install_property(object_class, ++id, property->make());
    }

    GstElementClass* element_class = GST_ELEMENT_CLASS(shell_class);
    element_class->change_state = change_state;
    gst_element_class_set_static_metadata(element_class, spec.title, spec.classification, spec.description,
                                          "The Sinew authors");
    add_template(element_class, "sink", GST_PAD_SINK, spec.sink_caps);
    add_template(element_class, "src", GST_PAD_SRC, spec.src_caps.empty() ? spec.sink_caps : spec.src_caps);
    if (spec.extend_class) spec.extend_class(element_class);
  }
};

namespace {

GstPad* new_pad(GstElement* shell, const char* name) {
  return gst_pad_new_from_template(gst_element_get_pad_template(shell, name), name);
}

void post(GstElement* shell, GstMessageType type, const std::string& message) {
  gst_element_message_full(shell, type, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED,
                           g_utf8_make_valid(message.c_str(), -1), nullptr, __FILE__, GST_FUNCTION, __LINE__);
}

}  // namespace

bool register_element(GstPlugin* plugin, const ElementSpec& spec) {
  const GTypeInfo info{.class_size = sizeof(ShellClass),
                       .class_init = Shell::init_class,
                       .class_data = &spec,
                       .instance_size = sizeof(Shell),
                       .instance_init = Shell::init};
  const GType type = g_type_register_static(GST_TYPE_ELEMENT, spec.type_name, &info, GTypeFlags{});
  return gst_element_register(plugin, spec.name, GST_RANK_NONE, type);
}

Element::Element(GstElement* shell)
    : shell_(shell),
      spec_(Shell::spec_of(G_OBJECT_GET_CLASS(shell))),
      sink_pad_(new_pad(shell, "sink")),
      src_pad_(new_pad(shell, "src")) {
  for (const PropertySpec* property : spec_.properties) {
    GParamSpec* installed = g_object_class_find_property(G_OBJECT_GET_CLASS(shell), property->name);
    g_param_value_set_default(installed, g_value_init(&values_.emplace_back(), installed->value_type));
  }
  Shell::connect(sink_pad_, src_pad_);
  for (GstPad* pad : {sink_pad_, src_pad_}) {
    if (spec_.src_caps.empty()) {
      GST_PAD_SET_PROXY_CAPS(pad);
      GST_PAD_SET_PROXY_ALLOCATION(pad);
    }
    gst_element_add_pad(shell, pad);
  }
}

Element::~Element() {
  for (GValue& value : values_) g_value_unset(&value);
}

Element& Element::of(gpointer shell) { return *static_cast<Shell*>(shell)->element; }

bool Element::sink_event(Event event) {
  return gst_pad_event_default(sink_pad_, GST_OBJECT(shell_), event.release());
}
bool Element::src_event(Event event) {
  return gst_pad_event_default(src_pad_, GST_OBJECT(shell_), event.release());
}
bool Element::sink_query(GstQuery* query) {
  return gst_pad_query_default(sink_pad_, GST_OBJECT(shell_), query);
}
bool Element::src_query(GstQuery* query) {
  return gst_pad_query_default(src_pad_, GST_OBJECT(shell_), query);
}

void Element::post_error(const std::string& message) {
  if (!failed_.exchange(true)) post(shell_, GST_MESSAGE_ERROR, message);
}

void Element::post_warning(const std::string& message) { post(shell_, GST_MESSAGE_WARNING, message); }

const GValue& Element::value_of(const PropertySpec& property) const {
  const auto found = std::find(spec_.properties.begin(), spec_.properties.end(), &property);
  if (found == spec_.properties.end()) fail(spec_.name, " does not list its property ", property.name);
  return values_[found - spec_.properties.begin()];
}

}  // namespace sinew::gst
