#pragma once

#include <gst/gst.h>

#include <set>
#include <string>
#include <vector>

#include "core/image/geometry.h"

namespace sinew::gst {

/// Reads the boxes that another detector has put on one stream's frames.
class RegionReader {
 public:
  /// Those of one type, from the region-of-interest metas and the analytics detections, each once.
  std::vector<Rect> boxes_in(GstBuffer* frame, const std::string& type);

  /// If the frames have had only other types, for long or until the stream's end, the type is probably
  /// misspelt. This says so once, and is otherwise empty.
  std::string take_doubt(const std::string& type, bool has_ended);

 private:
  bool is_settled_ = false;
  int frames_with_others_ = 0;
  std::set<std::string> other_types_;
};

}  // namespace sinew::gst
