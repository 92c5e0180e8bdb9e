#include "core/pose/pose_json.h"

#include <glib.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace sinew {
namespace {

using Json = nlohmann::ordered_json;

/// JSON has no NaN or infinity, so those become zero. Adding zero turns -0 into 0.
double rounded(double value, double steps) {
  return std::isfinite(value) ? std::nearbyint(value * steps) / steps + 0.0 : 0.0;
}
double pixels(float value) { return rounded(value, 1e2); }
double fine(float value) { return rounded(value, 1e4); }
double in_seconds(Time time) { return rounded(std::chrono::duration<double>(time).count(), 1e6); }

Json nanoseconds(std::optional<Time> time) { return time ? Json(time->count()) : Json(); }

Json points_of(const std::vector<Keypoint>& joints) {
  Json points = Json::array();
  for (const Keypoint& joint : joints)
    points.push_back({pixels(joint.x), pixels(joint.y), fine(joint.score)});
  return points;
}

Json depths_of(const std::vector<Keypoint>& joints) {
  Json depths = Json::array();
  for (const Keypoint& joint : joints) depths.push_back(pixels(joint.z));
  return depths;
}

Json pose_to_json(const Pose& pose) {
  const Rect& box = pose.box;
  Json json{{"id", pose.id},
            {"score", fine(pose.score)},
            {"box", {pixels(box.x), pixels(box.y), pixels(box.width), pixels(box.height)}},
            {"keypoints", points_of(pose.keypoints)}};
  if (pose.filled) json["filled"] = true;
  if (!pose.world.empty()) json["depth"] = depths_of(pose.keypoints);
  for (const auto& [x, y, z] : pose.world) json["world"].push_back({fine(x), fine(y), fine(z)});
  for (const Part& part : pose.parts) {
    json["parts"][part.name] = {{"score", fine(part.score)},
                                {"keypoints", points_of(part.keypoints)},
                                {"depth", depths_of(part.keypoints)}};
  }
  for (const auto& [name, degrees] : pose.angles) json["angles"][name] = rounded(degrees, 10);
  for (const auto& [name, degrees] : pose.world_angles) json["world_angles"][name] = rounded(degrees, 10);
  return json;
}

/// The library puts spaces after colons only when it also breaks lines, so the breaks are taken out again.
/// Strings cannot hold a raw line break.
std::string on_one_line(const Json& json) {
  std::string text = json.dump(0, ' ', false, Json::error_handler_t::replace);
  for (size_t at = 0; (at = text.find(",\n", at)) != std::string::npos;) text[++at] = ' ';
  std::erase(text, '\n');
  return text + '\n';
}

}  // namespace

std::string iso_8601(std::chrono::system_clock::time_point time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(whole.time_since_epoch().count());
  g_autofree char* up_to_seconds = g_date_time_format(utc, "%FT%T");
  g_autofree char* text = g_strdup_printf("%s.%03dZ", up_to_seconds,
                                          static_cast<int>((time - whole) / std::chrono::milliseconds(1)));
  return text;
}

std::string pose_json_line(const FrameLabel& frame, const PoseSet& set) {
  Json line{{"pts", nanoseconds(frame.pts)},
            {"source_pts", nanoseconds(set.source_pts)},
            {"width", frame.size.width},
            {"height", frame.size.height}};
  if (frame.orientation) line["orientation"] = orientation_tag(*frame.orientation);
  if (const auto& crop = frame.crop) line["crop"] = {crop->x, crop->y, crop->width, crop->height};
  if (frame.pixel_aspect != 1) line["pixel_aspect"] = frame.pixel_aspect;
  if (!frame.stream.empty()) line["stream"] = frame.stream;
  if (frame.time) line["time"] = iso_8601(*frame.time);
  if (frame.position) line["position"] = in_seconds(*frame.position);
  if (frame.camera_lost) line["camera_lost"] = true;
  line["skeleton"] = set.skeleton ? Json(set.skeleton->name) : Json();
  Json& poses = line["poses"] = Json::array();
  for (const Pose& pose : set.poses) poses.push_back(pose_to_json(pose));
  return on_one_line(line);
}

}  // namespace sinew
