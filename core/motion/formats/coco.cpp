#include "core/motion/formats/coco.h"

#include <glib.h>

#include <optional>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/describe/skeletons.h"
#include "core/motion/formats/landmark.h"
#include "core/motion/formats/text.h"

namespace sinew {
namespace {

constexpr std::string_view kEntryStart = R"({"generator": "Sinew", "image_id": )";
/// A JSON reader may keep numbers as doubles, which are exact up to here.
constexpr int64_t kLargestId = int64_t{1} << 52;

/// 785 for `val2017/000000000785.jpg`.
std::optional<int64_t> number_in_name(const std::string& path) {
  std::string stem = path.substr(path.rfind('/') + 1);
  stem = stem.substr(0, stem.rfind('.'));
  const std::string digits = stem.substr(stem.find_last_not_of("0123456789") + 1);
  gint64 number = 0;
  if (!g_ascii_string_to_signed(digits.c_str(), 10, 0, kLargestId, &number, nullptr)) return std::nullopt;
  return number;
}

/// A person's are COCO's 17. Another skeleton belongs to another data set, and keeps its own order.
std::vector<Keypoint> coco_keypoints(const Pose& pose, const Skeleton& skeleton) {
  if (!has_trunk(skeleton)) return pose.keypoints;
  std::vector<Keypoint> joints;
  for (const std::string& name : find_skeleton("coco-17")->joints) {
    const auto landmark = find_landmark(skeleton, name);
    joints.push_back(landmark ? landmark->in(pose.keypoints) : Keypoint());
  }
  return joints;
}

}  // namespace

CocoResults::CocoResults(const std::vector<std::string>& inputs) {
  std::set<int64_t> taken;
  for (const std::string& input : inputs) {
    if (const auto id = number_in_name(input); id && taken.insert(*id).second) named_ids_[input] = *id;
  }
  if (inputs.size() > 1 && !taken.empty()) next_id_ = *taken.rbegin() + 1;
}

int64_t CocoResults::image_id(const FrameRecord& frame) {
  const auto named = named_ids_.find(frame.input);
  return frame.is_photo && named != named_ids_.end() ? named->second : next_id_++;
}

std::string CocoResults::add(const FrameRecord& frame) {
  if (frame.label.camera_lost) return "";
  const int64_t id = image_id(frame);
  const std::string time = frame.label.time ? concat(R"(, "time": ")", iso_8601(*frame.label.time), '"') : "";
  std::string text;
  for (const Pose& pose : frame.set.poses) {
    text += concat(std::exchange(has_entries_, true) ? ",\n" : "[", kEntryStart, id,
                   R"(, "category_id": 1, "score": )", decimal(pose.score, kScoreDecimals),
                   R"(, "keypoints": )", json_triples(coco_keypoints(pose, *frame.set.skeleton)),
                   R"(, "file_name": )", json_string(frame.input), R"(, "frame": )", frame.number,
                   R"(, "track_id": )", pose.id, time, "}");
  }
  return text;
}

bool is_repeatable_coco(std::string_view start) {
  const std::string_view line = start.substr(0, start.find('\n'));
  return start == "[]\n" || (line.starts_with(concat("[", kEntryStart)) &&
                             line.find(R"(, "time": ")") == std::string_view::npos);
}

}  // namespace sinew
