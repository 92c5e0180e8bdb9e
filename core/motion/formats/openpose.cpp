#include "core/motion/formats/openpose.h"

#include <algorithm>
#include <iomanip>
#include <span>
#include <vector>

#include "core/base/error.h"
#include "core/motion/formats/landmark.h"
#include "core/motion/formats/text.h"

namespace sinew {
namespace {

using Keypoints = std::vector<Keypoint>;

constexpr std::string_view kStart = R"({"version":1.3,"generator":"Sinew",)";
constexpr std::string_view kPeople = R"("people":[)";

/// OpenPose's neck is the middle between the shoulders, which is lower than that of other skeletons.
constexpr const char* kBody25[] = {
    "nose",           "mid_shoulder", "right_shoulder", "right_elbow",     "right_wrist",
    "left_shoulder",  "left_elbow",   "left_wrist",     "mid_hip",         "right_hip",
    "right_knee",     "right_ankle",  "left_hip",       "left_knee",       "left_ankle",
    "right_eye",      "left_eye",     "right_ear",      "left_ear",        "left_big_toe",
    "left_small_toe", "left_heel",    "right_big_toe",  "right_small_toe", "right_heel"};

constexpr size_t kHandPoints = 21;
/// The usual 68 points of a face. OpenPose adds the right and the left pupil.
constexpr size_t kFacePoints = 68;
constexpr size_t kMeshPoints = 468;
/// Where each of OpenPose's points lies in MediaPipe's face mesh. Only a mesh with irises has the pupils.
constexpr size_t kFaceInMesh[kFacePoints + 2] = {
    127, 234, 132, 58,  172, 150, 149, 148, 152, 377, 378, 379, 397, 288, 361, 454, 356,  // Jaw
    70,  63,  105, 66,  107, 336, 296, 334, 293, 300,                                     // Brows
    168, 197, 5,   4,   75,  97,  2,   326, 305,                                          // Nose
    33,  160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,                           // Eyes
    61,  40,  37,  0,   267, 270, 291, 321, 314, 17,  84,  91,                            // Outer lips
    78,  81,  13,  311, 308, 402, 14,  178,                                               // Inner lips
    468, 473};

Keypoints body_of(const Pose& pose, const Skeleton& skeleton) {
  Keypoints joints;
  for (const char* name : kBody25) {
    const auto landmark = find_landmark(skeleton, name);
    joints.push_back(landmark ? landmark->in(pose.keypoints) : Keypoint());
  }
  return joints;
}

/// A part comes from a model of its own, or is a run of numbered joints in a skeleton of the whole body.
/// Empty if there is neither.
Keypoints part_of(const Pose& pose, const Skeleton& skeleton, const std::string& name, size_t count) {
  if (const auto part = std::ranges::find(pose.parts, name, &Part::name); part != pose.parts.end())
    return part->keypoints;
  const auto first = find_landmark(skeleton, name + "_0");
  if (!first || first->first + count > pose.keypoints.size()) return {};
  const auto run = std::span(pose.keypoints).subspan(first->first, count);
  return {run.begin(), run.end()};
}

Keypoints hand_of(const Pose& pose, const Skeleton& skeleton, const std::string& name, bool is_wanted) {
  Keypoints hand = part_of(pose, skeleton, name, kHandPoints);
  return hand.size() == kHandPoints ? hand : Keypoints(is_wanted ? kHandPoints : 0);
}

Keypoints face_of(const Pose& pose, const Skeleton& skeleton, bool is_wanted) {
  const Keypoints found = part_of(pose, skeleton, "face", kFacePoints);
  if (found.empty() && !is_wanted) return {};
  Keypoints face(std::size(kFaceInMesh));
  if (found.size() == kFacePoints) std::ranges::copy(found, face.begin());
  for (size_t i = 0; found.size() >= kMeshPoints && i < face.size(); ++i) {
    if (kFaceInMesh[i] < found.size()) face[i] = found[kFaceInMesh[i]];
  }
  return face;
}

/// OpenPose writes three zeros for a joint that it has not found.
std::string triples(Keypoints joints) {
  std::ranges::replace_if(
      joints, [](const Keypoint& joint) { return joint.score <= 0; }, Keypoint());
  return json_triples(joints);
}

}  // namespace

std::string openpose_json(const FrameLabel& label, const PoseSet& set, bool has_parts) {
  std::vector<std::string> people;
  for (const Pose& pose : set.poses) {
    const Skeleton& skeleton = *set.skeleton;
    const auto hand = [&](const char* name) { return triples(hand_of(pose, skeleton, name, has_parts)); };
    people.push_back(concat(R"({"person_id":[)", pose.id, R"(],"pose_keypoints_2d":)",
                            triples(body_of(pose, skeleton)), R"(,"face_keypoints_2d":)",
                            triples(face_of(pose, skeleton, has_parts)), R"(,"hand_left_keypoints_2d":)",
                            hand("left_hand"), R"(,"hand_right_keypoints_2d":)", hand("right_hand"),
                            R"(,"pose_keypoints_3d":[],"face_keypoints_3d":[],)"
                            R"("hand_left_keypoints_3d":[],"hand_right_keypoints_3d":[]})"));
  }
  return concat(kStart, label.time ? concat(R"("time":")", iso_8601(*label.time), "\",") : "",
                label.stream.empty() ? "" : concat(R"("stream":)", json_string(label.stream), ","), kPeople,
                join(people, ","), "]}\n");
}

std::string openpose_file_name(const std::string& stem, std::optional<uint64_t> frame) {
  constexpr int kDigits = 12;
  return concat(stem, frame ? concat("_", std::setfill('0'), std::setw(kDigits), *frame) : "",
                "_keypoints.json");
}

bool is_repeatable_openpose(std::string_view line) {
  return line.starts_with(kStart) && !line.substr(kStart.size()).starts_with(R"("time")");
}

}  // namespace sinew
