#include "gst-plugins/element/element.h"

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
    const PropertySpec& property = *element.spec_.properties[id - 1];
    std::unique_lock lock(element.values_mutex_);
    GValue& stored = element.values_.at(&property);
    g_auto(GValue) old = G_VALUE_INIT;
    g_value_copy(&stored, g_value_init(&old, stored.g_type));
    g_value_copy(value, &stored);
    if (!element.is_running_) return;
    try {
      if (!element.failed_) element.check_properties();
    } catch (const std::exception& error) {
      g_value_copy(&old, &stored);
      lock.unlock();
      return element.post_warning(Error(
          concat(error.what(), "\nCarrying on with the old value of ", property.name), ErrorKind::Settings));
    }
    lock.unlock();
    GST_DEBUG_OBJECT(object, "%s has changed", property.name);
    element.guarded(false, [&] {
      element.property_changed(property);
      return element.say_needs();
    });
  }

  static void get_property(GObject* object, guint id, GValue* value, GParamSpec* installed) {
    const Element& element = Element::of(object);
    if (!(installed->flags & G_PARAM_WRITABLE)) return g_value_take_boxed(value, element.report());
    const PropertySpec& property = *element.spec_.properties[id - 1];
    element.before_reading(property);
    const std::lock_guard lock(element.values_mutex_);
    g_value_copy(&element.values_.at(&property), value);
  }

  /// A pad that has been shut down still lets serialised queries in, and they read what `stop` frees.
  static void stop(Element& element) {
    const std::unique_ptr<GRecMutexLocker, void (*)(GRecMutexLocker*)> lock(
        g_rec_mutex_locker_new(GST_PAD_GET_STREAM_LOCK(element.sink_pad_)), g_rec_mutex_locker_free);
    element.is_running_ = false;
    element.stop();
    element.stream_ = {};
    element.downstream_.clear();
  }

  static GstStateChangeReturn change_state(GstElement* shell, GstStateChange change) {
    Element& element = Element::of(shell);
    return element.guarded(GST_STATE_CHANGE_FAILURE, [&] {
      GST_DEBUG_OBJECT(shell, "%s", gst_state_change_get_name(change));
      if (change == GST_STATE_CHANGE_READY_TO_PAUSED) {
        element.failed_ = false;
        element.is_running_ = true;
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
    return element.guarded(Element::kRefused, [&] {
      if (element.downstream_.forget_departed()) element.follow_needs();
      return element.chain(std::move(buffer));
    });
  }

  static gboolean sink_event(GstPad* pad, GstObject* shell, GstEvent* raw) {
    Element& element = Element::of(shell);
    Event event(raw);
    GST_DEBUG_OBJECT(shell, "%" GST_PTR_FORMAT, raw);
    // Refusing the event as well would add a second error, about negotiation.
    return element.guarded(true, [&] {
      element.stream_.observe(raw, pad);
      if (needs_are_due(raw)) element.say_needs();
      return element.sink_event(std::move(event));
    });
  }

  static gboolean src_event(GstPad*, GstObject* shell, GstEvent* raw) {
    Element& element = Element::of(shell);
    Event event(raw);
    return element.guarded(true, [&] {
      if (!element.spec_.hears_needs || !element.downstream_.note(raw))
        return element.src_event(std::move(event));
      element.follow_needs();
      return true;
    });
  }

  template <bool (Element::*handler)(GstQuery*)>
  static gboolean query(GstPad*, GstObject* shell, GstQuery* query) {
    Element& element = Element::of(shell);
    // Nothing is to be allocated for frames that will be refused.
    if (element.failed_ && GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) return false;
    const bool answered = element.guarded(false, [&] { return (element.*handler)(query); });
    return (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION && accept_dmabuf_layouts(query)) || answered;
  }

  static void connect(GstPad* sink, GstPad* src) {
    gst_pad_set_chain_function(sink, chain);
    gst_pad_set_event_function(sink, sink_event);
    gst_pad_set_query_function(sink, query<&Element::sink_query>);
    gst_pad_set_event_function(src, src_event);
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

std::pair<GQuark, int> code_of(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  // clang-format off
  switch (ours ? ours->kind() : ErrorKind::Other) {
    case ErrorKind::NotFound: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND};
    case ErrorKind::Unreadable: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ};
    case ErrorKind::Model: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ};
    case ErrorKind::Device: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED};
    case ErrorKind::Settings: return {GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS};
    case ErrorKind::Frame: return {GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT};
    case ErrorKind::Pipeline: return {GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION};
    case ErrorKind::Other: break;
  }
  // clang-format on
  return {GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED};
}

void post(GstElement* shell, GstMessageType type, const std::exception& error) {
  GST_WARNING_OBJECT(shell, "%s", error.what());
  const auto [domain, code] = code_of(error);
  gst_element_message_full(shell, type, domain, code, g_utf8_make_valid(error.what(), -1), nullptr, __FILE__,
                           GST_FUNCTION, __LINE__);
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
    g_param_value_set_default(installed, g_value_init(&values_[property], installed->value_type));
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
  for (auto& [property, value] : values_) g_value_unset(&value);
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

void Element::post_error(const std::exception& error) {
  if (!failed_.exchange(true)) post(shell_, GST_MESSAGE_ERROR, error);
}

void Element::post_warning(const std::exception& warning) { post(shell_, GST_MESSAGE_WARNING, warning); }

bool Element::say_needs() const {
  return needs() && send_needs(sink_pad_, [this] { return needs().value(); });
}

void Element::follow_needs() {
  needs_changed();
  say_needs();
}

}  // namespace sinew::gst
