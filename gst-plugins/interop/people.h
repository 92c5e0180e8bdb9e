#pragma once

#include <gst/gst.h>

#include <map>

#include "core/pose/pose.h"

namespace sinew::gst {

/// Describes each person in GStreamer's own metas, for elements that know nothing of Sinew.
class StandardMetas {
 public:
  void attach(GstBuffer* frame, Size size, const PoseSet& set);

 private:
  GstClockTime first_seen(int id, GstClockTime now);

  std::map<int, GstClockTime> first_seen_;
};

}  // namespace sinew::gst
