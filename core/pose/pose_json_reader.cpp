// Reads back the lines that pose_json.cpp writes.

#include <glib.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/base/limits.h"
#include "core/describe/skeletons.h"
#include "core/pose/pose_json.h"

namespace sinew {
namespace {

using Json = nlohmann::ordered_json;

/// Any two times within this many nanoseconds of zero can be subtracted.
constexpr int64_t kMaxTime = std::numeric_limits<int64_t>::max() / 2;

/// Far beyond any picture, and small enough that sums of squares stay finite.
constexpr double kLargestNumber = 1e9;

/// A value, and the name by which errors call it.
class Field {
 public:
  Field(const Json& json, std::string_view name) : json_(json), name_(name) {}

  [[noreturn]] void reject(std::string_view expected) const {
    fail(ErrorKind::Unreadable, "\"", name_, "\" should be ", expected);
  }

  /// Empty if this object lacks it, or it is null.
  std::optional<Field> find(std::string_view name) const {
    if (!json_.is_object()) reject("an object");
    const auto found = json_.find(std::string(name));
    return found == json_.end() || found->is_null() ? std::nullopt : std::optional(Field(*found, name));
  }
  Field operator[](std::string_view name) const {
    if (const auto found = find(name)) return *found;
    fail(ErrorKind::Unreadable, "\"", name, "\" is missing");
  }

  /// An array's items, of which there must be `count` if that is given.
  std::vector<Field> items(std::optional<size_t> count = std::nullopt) const {
    if (!json_.is_array() || (count && json_.size() != *count))
      reject(count ? concat("a list of ", *count) : "a list");
    std::vector<Field> all;
    all.reserve(json_.size());
    for (const Json& item : json_) all.emplace_back(item, name_);
    return all;
  }
  /// An object's values, each under its key.
  std::vector<Field> members() const {
    if (!json_.is_object()) reject("an object");
    std::vector<Field> all;
    for (const auto& [key, value] : json_.get_ref<const Json::object_t&>()) all.emplace_back(value, key);
    return all;
  }

  std::string name() const { return std::string(name_); }
  std::string text() const {
    if (!json_.is_string()) reject("text");
    return json_.get<std::string>();
  }
  bool flag() const {
    if (!json_.is_boolean()) reject("true or false");
    return json_.get<bool>();
  }
  double real(double most) const {
    if (!json_.is_number() || !(std::abs(json_.get<double>()) <= most))
      reject(concat("made of numbers no larger than ", most));
    return json_.get<double>();
  }
  float number() const { return static_cast<float>(real(kLargestNumber)); }
  int64_t whole(int64_t least, int64_t most) const {
    const bool fits = json_.is_number_unsigned() ? json_.get<uint64_t>() <= static_cast<uint64_t>(most)
                                                 : json_.is_number_integer() && json_.get<int64_t>() >= least;
    if (!fits) reject(concat("a whole number from ", least, " to ", most));
    return json_.get<int64_t>();
  }
  Time nanoseconds() const { return Time(whole(-kMaxTime, kMaxTime)); }

 private:
  const Json& json_;
  std::string_view name_;
};

std::array<float, 3> read_triple(const Field& field) {
  const std::vector<Field> values = field.items(3);
  return {values[0].number(), values[1].number(), values[2].number()};
}

Rect read_rect(const Field& field) {
  const std::vector<Field> values = field.items(4);
  return {values[0].number(), values[1].number(), values[2].number(), values[3].number()};
}

/// Of a pose or of a part.
std::vector<Keypoint> read_keypoints(const Field& owner) {
  const std::vector<Field> points = owner["keypoints"].items();
  if (points.empty() || std::ssize(points) > kMaxJoints)
    owner["keypoints"].reject(concat("a list of 1 to ", kMaxJoints));
  std::vector<Keypoint> joints;
  for (const Field& point : points) {
    const auto [x, y, score] = read_triple(point);
    joints.push_back({x, y, 0, score});
  }
  if (const auto depth = owner.find("depth")) {
    const std::vector<Field> depths = depth->items(joints.size());
    for (size_t i = 0; i < joints.size(); ++i) joints[i].z = depths[i].number();
  }
  return joints;
}

std::vector<Field> members_of(const Field& pose, std::string_view name) {
  const auto found = pose.find(name);
  return found ? found->members() : std::vector<Field>();
}

Pose read_pose(const Field& field) {
  Pose pose{.id = static_cast<int>(field["id"].whole(0, std::numeric_limits<int>::max())),
            .score = field["score"].number(),
            .box = read_rect(field["box"]),
            .keypoints = read_keypoints(field)};
  if (const auto filled = field.find("filled")) pose.filled = filled->flag();
  if (const auto world = field.find("world")) {
    for (const Field& point : world->items(pose.keypoints.size())) pose.world.push_back(read_triple(point));
  }
  for (const Field& part : members_of(field, "parts")) {
    std::vector<Keypoint> joints = read_keypoints(part);
    const auto skeleton = part_skeleton(static_cast<int>(joints.size()));
    pose.parts.push_back({part.name(), skeleton, part["score"].number(), std::move(joints)});
  }
  for (const Field& angle : members_of(field, "angles"))
    pose.angles.push_back({angle.name(), angle.number()});
  for (const Field& angle : members_of(field, "world_angles"))
    pose.world_angles.push_back({angle.name(), angle.number()});
  return pose;
}

std::shared_ptr<const Skeleton> read_skeleton(const Field& field, const std::vector<Pose>& poses) {
  const std::string name = field.text();
  std::shared_ptr<const Skeleton> known = find_skeleton(name);
  if (poses.empty()) return known ? known : std::make_shared<Skeleton>(Skeleton{name});
  const Pose& first = poses.front();
  const bool fits = known && known->joints.size() == first.keypoints.size();
  if (fits && known->is_3d != first.world.empty()) return known;

  // A `.modelinfo` file may give a skeleton any name, and a model with depth any skeleton.
  Skeleton skeleton = fits ? *known : Skeleton{name};
  for (size_t i = skeleton.joints.size(); i < first.keypoints.size(); ++i)
    skeleton.joints.push_back(concat("point_", i));
  skeleton.is_3d = !first.world.empty();
  return std::make_shared<Skeleton>(std::move(skeleton));
}

Orientation read_orientation(const Field& field) {
  for (int value = 0; value <= static_cast<int>(Orientation::AntiTranspose); ++value) {
    if (field.text() == orientation_tag(static_cast<Orientation>(value)))
      return static_cast<Orientation>(value);
  }
  field.reject("an image orientation, such as rotate-90");
}

std::chrono::system_clock::time_point read_time(const Field& field) {
  g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(field.text().c_str(), nullptr);
  // The clock counts nanoseconds, and cannot reach much further than this.
  if (!time || std::abs(g_date_time_get_year(time) - 1970) > 250)
    field.reject("a time such as 2023-11-14T22:13:20.042Z");
  const auto fraction = std::chrono::round<std::chrono::milliseconds>(
      std::chrono::microseconds(g_date_time_get_microsecond(time)));
  return std::chrono::system_clock::time_point(std::chrono::seconds(g_date_time_to_unix(time)) + fraction);
}

FrameLabel read_label(const Field& line) {
  const auto side = [&](const char* name) {
    return static_cast<int>(line[name].whole(0, std::numeric_limits<int>::max()));
  };
  FrameLabel frame{.size = {side("width"), side("height")}};
  if (const auto pts = line.find("pts")) frame.pts = pts->nanoseconds();
  if (const auto orientation = line.find("orientation")) frame.orientation = read_orientation(*orientation);
  if (const auto stream = line.find("stream")) frame.stream = stream->text();
  if (const auto time = line.find("time")) frame.time = read_time(*time);
  if (const auto position = line.find("position"))
    frame.position = Time(std::llround(position->real(4e9) * 1e9));
  if (const auto lost = line.find("camera_lost")) frame.camera_lost = lost->flag();
  if (const auto crop = line.find("crop")) frame.crop = read_rect(*crop);
  if (const auto aspect = line.find("pixel_aspect")) {
    frame.pixel_aspect = aspect->number();
    if (!(frame.pixel_aspect > 0)) aspect->reject("more than 0");
  }
  return frame;
}

}  // namespace

PoseRecord parse_pose_json_line(std::string_view text) {
  const Json json = Json::parse(text, nullptr, false);
  if (!json.is_object()) fail(ErrorKind::Unreadable, "it is not one whole JSON object");
  const Field line(json, "the line");
  const std::vector<Field> poses = line["poses"].items();
  if (std::ssize(poses) > kMaxPeople) line["poses"].reject(concat("a list of at most ", kMaxPeople));

  PoseRecord record{read_label(line)};
  PoseSet& set = record.set;
  for (const Field& pose : poses) {
    set.poses.push_back(read_pose(pose));
    const Pose &first = set.poses.front(), &last = set.poses.back();
    if (last.keypoints.size() != first.keypoints.size()) pose["keypoints"].reject("as long in every pose");
    if (last.world.size() != first.world.size()) line["poses"].reject("all with \"world\", or all without");
  }
  if (!poses.empty() || line.find("skeleton")) set.skeleton = read_skeleton(line["skeleton"], set.poses);
  if (const auto source = line.find("source_pts")) set.source_pts = source->nanoseconds();
  return record;
}

}  // namespace sinew
