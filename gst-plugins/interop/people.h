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
  struct Detection {
    GstClockTime first_time;
    uint64_t last_frame;
  };

  uint64_t frames_ = 0;
  std::map<int, Detection> by_id_;
};

}  // namespace sinew::gst
