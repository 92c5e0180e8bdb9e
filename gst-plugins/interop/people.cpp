#include "gst-plugins/interop/people.h"

#include <gst/video/video.h>

#include <cmath>

namespace sinew::gst {
namespace {

/// GStreamer's boxes are whole pixels inside the frame.
GstVideoRectangle pixels_covered(const Rect& box, Size size) {
  const auto inside = [](float at, int side) { return static_cast<int>(std::clamp<float>(at, 0, side)); };
  const int left = inside(box.x, size.width);
  const int top = inside(box.y, size.height);
  return {left, top, inside(std::ceil(box.x + box.width), size.width) - left,
          inside(std::ceil(box.y + box.height), size.height) - top};
}

}  // namespace

void attach_standard_metas(GstBuffer* frame, Size size, const PoseSet& set) {
  for (const Pose& pose : set.poses) {
    const GstVideoRectangle box = pixels_covered(pose.box, size);
    if (box.w <= 0 || box.h <= 0) continue;
    GstVideoRegionOfInterestMeta* region =
        gst_buffer_add_video_region_of_interest_meta(frame, "person", box.x, box.y, box.w, box.h);
    region->id = pose.id;
    gst_video_region_of_interest_meta_add_param(
        region, gst_structure_new("detection", "confidence", G_TYPE_DOUBLE, static_cast<double>(pose.score),
                                  nullptr));
  }
}

}  // namespace sinew::gst
