#pragma once

#include <gst/gst.h>

#include <map>

#include "core/pose/pose.h"

namespace sinew::gst {

/// Describes each person in GStreamer's own metas, for elements that know nothing of Sinew.
class StandardMetas {
 public:
  /// An id means the same person for as long as `epoch` stays the same.
  void attach(GstBuffer* frame, Size size, const PoseSet& set, uint64_t epoch, GstClockTime running_time);

 private:
  struct Track {
    GstClockTime first_time;
    uint64_t last_frame;
  };

  uint64_t epoch_ = 0;
  uint64_t frames_ = 0;
  std::map<int, Track> by_id_;
};

}  // namespace sinew::gst
