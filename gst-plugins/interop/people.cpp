#include "gst-plugins/interop/people.h"

#include <gst/video/video.h>

#include <cmath>
#include <utility>

#include "gst-plugins/interop/analytics.h"

namespace sinew::gst {
namespace {

constexpr const char* kLabel = "person";
/// Far longer than someone out of sight keeps their id.
constexpr uint64_t kFramesRemembered = 1000;

/// GStreamer's boxes are whole pixels inside the frame.
GstVideoRectangle pixels_covered(const Rect& box, Size size) {
  const auto inside = [](float at, int side) { return static_cast<int>(std::clamp<float>(at, 0, side)); };
  const int left = inside(box.x, size.width);
  const int top = inside(box.y, size.height);
  return {left, top, inside(std::ceil(box.x + box.width), size.width) - left,
          inside(std::ceil(box.y + box.height), size.height) - top};
}

void add_region(GstBuffer* frame, const Pose& pose, const GstVideoRectangle& box) {
  GstVideoRegionOfInterestMeta* region =
      gst_buffer_add_video_region_of_interest_meta(frame, kLabel, box.x, box.y, box.w, box.h);
  region->id = pose.id;
  gst_video_region_of_interest_meta_add_param(
      region,
      gst_structure_new("detection", "confidence", G_TYPE_DOUBLE, static_cast<double>(pose.score), nullptr));
}

#ifdef SINEW_HAVE_ANALYTICS
void add_tracked_detection(GstBuffer* frame, const Pose& pose, const GstVideoRectangle& box,
                           GstClockTime first_seen) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(frame);
  if (!meta) meta = gst_buffer_add_analytics_relation_meta(frame);
  GstAnalyticsODMtd detection;
  GstAnalyticsTrackingMtd track;
  if (!gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_static_string(kLabel), box.x, box.y, box.w,
                                              box.h, pose.score, &detection) ||
      !gst_analytics_relation_meta_add_tracking_mtd(meta, pose.id, first_seen, &track)) {
    fail("the frame's analytics meta has no room for another person");
  }
  gst_analytics_tracking_mtd_update_last_seen(&track, GST_BUFFER_PTS(frame));
  gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection.id, track.id);
}
#else
void add_tracked_detection(GstBuffer*, const Pose&, const GstVideoRectangle&, GstClockTime) {}
#endif

}  // namespace

void StandardMetas::attach(GstBuffer* frame, Size size, const PoseSet& set, uint64_t epoch) {
  if (std::exchange(epoch_, epoch) != epoch) by_id_.clear();
  ++frames_;
  for (const Pose& pose : set.poses) {
    Track& track = by_id_.try_emplace(pose.id, Track{GST_BUFFER_PTS(frame)}).first->second;
    track.last_frame = frames_;
    const GstVideoRectangle box = pixels_covered(pose.box, size);
    if (box.w <= 0 || box.h <= 0) continue;
    add_region(frame, pose, box);
    add_tracked_detection(frame, pose, box, track.first_time);
  }
  std::erase_if(by_id_,
                [&](const auto& entry) { return frames_ - entry.second.last_frame > kFramesRemembered; });
}

}  // namespace sinew::gst
