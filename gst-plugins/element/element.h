#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "gst-plugins/base/handles.h"
#include "gst-plugins/element/property.h"
#include "gst-plugins/links/needs.h"
#include "gst-plugins/video/video_stream.h"

GST_DEBUG_CATEGORY_EXTERN(sinew_debug);
#define GST_CAT_DEFAULT sinew_debug

namespace sinew::gst {

class Element;

/// All that GStreamer needs to know about one kind of element.
struct ElementSpec {
  const char* name;
  const char* type_name;
  const char* title;
  const char* classification;
  const char* description;
  std::string sink_caps;
  /// Empty for a filter whose frames leave with the caps that they came with.
  std::string src_caps;
  Properties properties;
  /// The needs of elements downstream stop here, for this one to meet or to pass on with its own.
  bool hears_needs = false;
  std::unique_ptr<Element> (*create)(GstElement* shell);
  /// For signals and the like.
  void (*extend_class)(GstElementClass* shell_class) = nullptr;
};

bool register_element(GstPlugin* plugin, const ElementSpec& spec);

template <typename T>
std::unique_ptr<Element> create_element(GstElement* shell) {
  return std::make_unique<T>(shell);
}

/// The C++ side of an element with one sink pad and one source pad. The GObject is only a shell that
/// points here. An exception from any of the virtual functions becomes the element's one bus error.
class Element {
 public:
  explicit Element(GstElement* shell);
  virtual ~Element();
  Element(const Element&) = delete;
  Element& operator=(const Element&) = delete;

  /// What a failed element tells upstream. GST_FLOW_ERROR would make the source post a second, vaguer
  /// error; this stops it just as surely, and lets a muxer downstream finish its file.
  static constexpr GstFlowReturn kRefused = GST_FLOW_EOS;

  static Element& of(gpointer shell);

  template <typename T>
  T get(const Property<T>& property) const {
    const std::lock_guard lock(values_mutex_);
    return Property<T>::from(values_.at(&property));
  }
  /// Changes a value without telling the element.
  template <typename T>
  void set(const Property<T>& property, const T& content) {
    const std::lock_guard lock(values_mutex_);
    Property<T>::store(content, values_.at(&property));
  }

  GstElement* shell() const { return shell_; }
  GstPad* sink_pad() const { return sink_pad_; }
  GstPad* src_pad() const { return src_pad_; }
  /// What the events on the sink pad have said so far. It belongs to the streaming thread.
  const VideoStream& stream() const { return stream_; }

 protected:
  /// Before data flows.
  virtual void start() {}
  /// Wakes every thread that waits inside the element, so that the pads can shut down.
  virtual void interrupt() {}
  /// After data has stopped flowing.
  virtual void stop() {}
  /// On the way to NULL, when the rest of the pipeline has stopped too.
  virtual void release() {}

  virtual GstFlowReturn chain(Buffer buffer) = 0;
  /// By default these pass the event or query on.
  virtual bool sink_event(Event event);
  virtual bool src_event(Event event);
  virtual bool sink_query(GstQuery* query);
  virtual bool src_query(GstQuery* query);

  /// While the element runs, a new value is refused if this throws with the value in place.
  virtual void check_properties() const {}
  /// While the element runs, on the thread that set it.
  virtual void property_changed(const PropertySpec& /*property*/) {}
  virtual void before_reading(const PropertySpec& /*property*/) const {}
  /// The value of a `structure_property`.
  virtual GstStructure* report() const { return nullptr; }
  /// Keeps other threads from setting any property meanwhile.
  std::unique_lock<std::recursive_mutex> lock_properties() const { return std::unique_lock(values_mutex_); }

  /// What the element asks of those upstream. It is asked again whenever that may have changed.
  virtual std::optional<Needs> needs() const { return std::nullopt; }
  /// What those downstream ask has changed.
  virtual void needs_changed() {}
  const NeedsBook& downstream() const { return downstream_; }
  /// False if nobody has heard them.
  bool say_needs() const;

  GstFlowReturn push(Buffer buffer) { return gst_pad_push(src_pad_, buffer.release()); }

  /// Only the first error is posted. From then on the element refuses data, until it is restarted.
  void post_error(const std::exception& error);
  void post_warning(const std::exception& warning);

  template <typename Result, typename Action>
  Result guarded(Result on_error, Action&& action) {
    try {
      return action();
    } catch (const std::exception& error) {
      post_error(error);
      return on_error;
    }
  }

 private:
  friend struct Shell;

  void follow_needs();

  GstElement* shell_;
  const ElementSpec& spec_;
  GstPad* sink_pad_;
  GstPad* src_pad_;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> is_running_ = false;
  VideoStream stream_;
  NeedsBook downstream_;
  mutable std::recursive_mutex values_mutex_;
  std::map<const PropertySpec*, GValue> values_;
};

}  // namespace sinew::gst
