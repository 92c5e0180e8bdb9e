#pragma once

#include <array>
#include <mutex>

#include "core/describe/model_stages.h"
#include "gst-plugins/element/element.h"

namespace sinew::gst {

/// tensorconvert ! infer ! poseparse. The elements live as long as this does, in the bin or out of it.
class Stage {
 public:
  /// Starts the elements' names.
  explicit Stage(const std::string& prefix);

  /// In stream order.
  static std::array<const ElementSpec*, 3> specs();

  const std::array<Object<GstElement>, 3>& elements() const { return elements_; }
  GstElement* infer() const { return elements_[1].get(); }
  GstElement* parser() const { return elements_[2].get(); }
  /// The element that has this property.
  GObject* owner_of(const char* property) const;

 private:
  std::array<Object<GstElement>, 3> elements_;
};

/// The elements inside `posedetect`: a converter if the frames need one, a detector stage if the model has
/// one, and the last stage. They are relinked between two frames, as the format or the model changes.
class Chain {
 public:
  /// Gives the bin its pads. `before_frame` is called on the streaming thread.
  Chain(GstBin* bin, std::function<void()> before_frame);

  const Stage& detector() const { return detector_; }
  const Stage& last() const { return last_; }

  /// From any thread. The last stage changes at once, and the links before the next frame.
  void use(const ModelStages& stages);
  bool has_detector() const { return has_detector_; }
  /// Before data flows, and after it has stopped.
  void start();
  void stop();

  /// The bin takes whatever tensorconvert does, and every other raw format.
  static void add_pad_templates(GstElementClass* bin_class);

 private:
  static GstPadProbeReturn before_data(GstPad* pad, GstPadProbeInfo* info, gpointer self);
  static gboolean sink_event(GstPad* pad, GstObject* bin, GstEvent* event);
  static gboolean sink_query(GstPad* pad, GstObject* bin, GstQuery* query);
  static gboolean src_query(GstPad* pad, GstObject* bin, GstQuery* query);

  void take_caps(GstCaps* caps);
  void relink(bool with_converter);
  void link_anew(const std::vector<GstElement*>& before, const std::vector<GstElement*>& after);
  std::vector<GstElement*> optional_elements() const;
  Caps acceptable_caps(GstCaps* filter) const;
  Caps producible_caps(GstCaps* filter) const;

  GstBin* bin_;
  std::function<void()> before_frame_;
  GstPad* sink_pad_;
  Object<GstElement> converter_;
  Stage detector_{"detector-"};
  Stage last_{""};

  /// Keeps a flush from getting lost between two links.
  std::mutex links_mutex_;
  std::atomic<bool> has_detector_ = false;

  // The streaming thread's own.
  bool converter_linked_ = false;
  bool detector_linked_ = false;
  bool refuses_frames_ = false;
};

}  // namespace sinew::gst
