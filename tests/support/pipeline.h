#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "gst-plugins/links/metas.h"

namespace sinew::test {

/// Starts GStreamer with the plugin from the build tree, and makes GLib's criticals fatal.
void init_gstreamer();

/// A pipeline in gst-launch syntax, with its bus messages collected.
class Pipeline {
 public:
  /// Throws if it does not parse.
  explicit Pipeline(const std::string& description);
  ~Pipeline();

  GstElement* get() const { return pipeline_.get(); }
  /// Throws if there is none of that name.
  GstElement* element(const std::string& name) const;
  /// Parses the value as gst-launch does.
  void set(const std::string& element, const char* property, const std::string& value) const;

  /// Calls `visit` on the streaming thread, with each buffer that enters the element's sink pad.
  void watch(const std::string& element, std::function<void(GstBuffer*)> visit);
  /// Gathers the poses on the buffers that enter the element. Read them once the pipeline has stopped.
  const std::vector<PoseSet>& collect_poses(const std::string& element);

  /// Returns at once.
  void set_state(GstState state) const;
  /// Until the end of the stream or an error. Throws if neither comes.
  void wait(std::chrono::seconds limit = std::chrono::seconds(300));
  /// Plays, waits and stops.
  void run();
  /// As `run`, but throws the first bus error.
  void run_or_throw();

  /// Each is complete once the pipeline has stopped.
  const std::vector<std::string>& errors() const { return errors_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  const std::vector<std::string>& infos() const { return infos_; }
  /// The names of the structures in element messages.
  const std::vector<std::string>& element_messages() const { return element_messages_; }

  /// A field of an element's `stats` property.
  double stat(const std::string& element, const char* field) const;
  std::string stat_text(const std::string& element, const char* field) const;

 private:
  /// True if it ends a wait.
  bool note(GstMessage* message);

  gst::Object<GstElement> pipeline_;
  gst::Object<GstBus> bus_;
  std::vector<std::unique_ptr<std::vector<PoseSet>>> collections_;
  std::vector<std::string> errors_;
  std::vector<std::string> warnings_;
  std::vector<std::string> infos_;
  std::vector<std::string> element_messages_;
};

}  // namespace sinew::test
