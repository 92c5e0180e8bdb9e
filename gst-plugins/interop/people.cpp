#include "gst-plugins/interop/people.h"

#include <gst/video/video.h>

#include <algorithm>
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

/// DL Streamer takes a region's id for that of the same object's detection, and reads the track from
/// `object_id`.
void add_region(GstBuffer* frame, const Pose& pose, const GstVideoRectangle& box, int id) {
  while (gst_buffer_get_video_region_of_interest_meta_id(frame, id)) ++id;
  GstVideoRegionOfInterestMeta* region =
      gst_buffer_add_video_region_of_interest_meta(frame, kLabel, box.x, box.y, box.w, box.h);
  region->id = id;
  region->parent_id = -1;
  gst_video_region_of_interest_meta_add_param(
      region,
      gst_structure_new("detection", "confidence", G_TYPE_DOUBLE, static_cast<double>(pose.score), nullptr));
  gst_video_region_of_interest_meta_add_param(
      region, gst_structure_new("object_id", "id", G_TYPE_INT, pose.id, nullptr));
}

#ifdef SINEW_HAVE_KEYPOINT_META
/// As a group that the detection contains, with a tag such as `pose-17-kp`.
void add_keypoints(GstAnalyticsODMtd& detection, const char* kind, const std::vector<Keypoint>& keypoints,
                   const Skeleton& skeleton) {
  if (keypoints.empty()) return;
  const auto pixel_at = [](float place) {
    return static_cast<gint>(std::floor(std::clamp(place, -1e6f, 1e6f)));
  };
  std::vector<gint> positions;
  std::vector<gfloat> scores;
  for (const Keypoint& joint : keypoints) {
    positions.insert(positions.end(), {pixel_at(joint.x), pixel_at(joint.y)});
    scores.push_back(joint.score);
  }
  std::vector<gint> bones;
  for (const Bone& bone : skeleton.bones) bones.insert(bones.end(), {bone.from, bone.to});

  GstAnalyticsGroupMtd group;
  if (!gst_analytics_relation_meta_add_keypoints_group(
          detection.meta, concat(kind, "-", keypoints.size(), "-kp").c_str(),
          GST_ANALYTICS_KEYPOINT_DIMENSIONS_2D, positions.size(), positions.data(), scores.size(),
          scores.data(), nullptr, bones.size(), bones.data(), &group)) {
    fail("the frame's analytics meta has no room for another person's keypoints");
  }
  gst_analytics_relation_meta_set_relation(detection.meta, GST_ANALYTICS_REL_TYPE_CONTAIN, detection.id,
                                           group.id);
  gst_analytics_relation_meta_set_relation(detection.meta, GST_ANALYTICS_REL_TYPE_IS_PART_OF, group.id,
                                           detection.id);
}
#endif

/// Gives the detection's id, or zero where GStreamer has no such meta.
int add_tracked_detection([[maybe_unused]] GstBuffer* frame, [[maybe_unused]] const Pose& pose,
                          [[maybe_unused]] const Skeleton& skeleton,
                          [[maybe_unused]] const GstVideoRectangle& box,
                          [[maybe_unused]] GstClockTime first_seen, [[maybe_unused]] GstClockTime now) {
#ifdef SINEW_HAVE_ANALYTICS
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(frame);
  if (!meta) meta = gst_buffer_add_analytics_relation_meta(frame);
  GstAnalyticsODMtd detection;
  GstAnalyticsTrackingMtd track;
  if (!gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_static_string(kLabel), box.x, box.y, box.w,
                                              box.h, pose.score, &detection) ||
      !gst_analytics_relation_meta_add_tracking_mtd(meta, pose.id, first_seen, &track)) {
    fail("the frame's analytics meta has no room for another person");
  }
  gst_analytics_tracking_mtd_update_last_seen(&track, now);
  gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection.id, track.id);
#ifdef SINEW_HAVE_KEYPOINT_META
  add_keypoints(detection, "pose", pose.keypoints, skeleton);
  for (const Part& part : pose.parts)
    add_keypoints(detection, part.name == "face" ? "face" : "hand", part.keypoints, *part.skeleton);
#endif
  return static_cast<int>(detection.id);
#else
  return 0;
#endif
}

}  // namespace

void StandardMetas::attach(GstBuffer* frame, Size size, const PoseSet& set, uint64_t epoch,
                           GstClockTime running_time) {
  if (std::exchange(epoch_, epoch) != epoch) by_id_.clear();
  ++frames_;
  int next_id = 0;
  for (const Pose& pose : set.poses) {
    Track& track = by_id_.try_emplace(pose.id, Track{running_time}).first->second;
    track.last_frame = frames_;
    const GstVideoRectangle box = pixels_covered(pose.box, size);
    if (box.w <= 0 || box.h <= 0) continue;
    const int detection =
        add_tracked_detection(frame, pose, *set.skeleton, box, track.first_time, running_time);
    add_region(frame, pose, box, std::max(detection, next_id++));
  }
  std::erase_if(by_id_,
                [&](const auto& entry) { return frames_ - entry.second.last_frame > kFramesRemembered; });
}

}  // namespace sinew::gst
