#pragma once

#include "gst-plugins/element/element.h"
#include "gst-plugins/interop/people.h"
#include "gst-plugins/links/metas.h"

namespace sinew::gst {

/// Gives out one element's poses in every way that the properties of `poseparse` ask for.
class PosePublisher {
 public:
  explicit PosePublisher(Element& element) : element_(element) {}

  static void add_signals(GstElementClass* shell_class);

  /// The number of the element's tracker, as in Trackers.
  int tracker() const { return tracker_; }
  /// The frame must be writable, and has this size and orientation tag.
  void publish(GstBuffer* frame, const TensorMeta& meta, Size size, std::optional<Orientation> orientation);

 private:
  static inline std::atomic<int> trackers_ = 0;

  Element& element_;
  const int tracker_ = ++trackers_;
  StandardMetas standard_metas_;
};

}  // namespace sinew::gst
