#include "gst-plugins/interop/regions.h"

#include <gst/video/video.h>

#include <tuple>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "gst-plugins/interop/analytics.h"

namespace sinew::gst {
namespace {

constexpr int kFramesBeforeDoubt = 300;
constexpr size_t kTypesNamed = 8;

struct Detection {
  GQuark type;
  Rect box;
};

template <typename Int>
Rect rect_of(Int x, Int y, Int width, Int height) {
  return {static_cast<float>(x), static_cast<float>(y), static_cast<float>(width),
          static_cast<float>(height)};
}

std::vector<Detection> detections_on(GstBuffer* frame) {
  std::vector<Detection> found;
  gpointer cursor = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta(frame, &cursor)) {
    if (meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
      const auto& region = *reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta);
      found.push_back({region.roi_type, rect_of(region.x, region.y, region.w, region.h)});
    }
#ifdef SINEW_HAVE_ANALYTICS
    // Each of GStreamer's decoders adds a relation meta of its own.
    if (meta->info->api != GST_ANALYTICS_RELATION_META_API_TYPE) continue;
    GstAnalyticsODMtd object;
    for (gpointer place = nullptr;
         gst_analytics_relation_meta_iterate(reinterpret_cast<GstAnalyticsRelationMeta*>(meta), &place,
                                             gst_analytics_od_mtd_get_mtd_type(), &object);) {
      GstVideoRectangle box{};
      float confidence = 0;
      gst_analytics_od_mtd_get_location(&object, &box.x, &box.y, &box.w, &box.h, &confidence);
      found.push_back({gst_analytics_od_mtd_get_obj_type(&object), rect_of(box.x, box.y, box.w, box.h)});
    }
#endif
  }
  return found;
}

/// A label from a file with Windows' line endings comes with its carriage return.
std::string label_of(GQuark type) {
  g_autofree char* name = g_strdup(type ? g_quark_to_string(type) : "");
  return g_strstrip(name);
}

}  // namespace

std::vector<Rect> RegionReader::boxes_in(GstBuffer* frame, const std::string& type) {
  std::vector<Rect> boxes;
  // DL Streamer, like Sinew, describes each object in both kinds of meta.
  std::set<std::tuple<float, float, float, float>> seen;
  bool has_others = false;
  for (const auto& [quark, box] : detections_on(frame)) {
    if (const std::string name = label_of(quark); name != type) {
      has_others = true;
      if (other_types_.size() < kTypesNamed) other_types_.insert(name);
    } else if (box.width > 0 && box.height > 0 && seen.emplace(box.x, box.y, box.width, box.height).second) {
      boxes.push_back(box);
    }
  }
  if (std::ssize(boxes) > kMaxPeople) {
    fail(ErrorKind::Frame, "a frame has ", boxes.size(), " regions of type ", type,
         ", which is over the limit of ", kMaxPeople);
  }
  is_settled_ |= !boxes.empty();
  frames_with_others_ += has_others && !is_settled_;
  return boxes;
}

std::string RegionReader::take_doubt(const std::string& type, bool has_ended) {
  if (is_settled_ || frames_with_others_ < (has_ended ? 1 : kFramesBeforeDoubt)) return {};
  is_settled_ = true;
  return concat("no frame has had a region of type '", type, "', only of: ", join(other_types_),
                ". Check roi-type, and that the detector has its labels");
}

}  // namespace sinew::gst
