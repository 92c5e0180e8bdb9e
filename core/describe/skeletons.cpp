#include "core/describe/skeletons.h"

#include <array>

#include "core/base/error.h"

namespace sinew {
namespace {

using Names = std::initializer_list<const char*>;

void add_joints(Skeleton& skeleton, Names names) {
  skeleton.joints.insert(skeleton.joints.end(), names.begin(), names.end());
}

void add_pairs(Skeleton& skeleton, Names names) {
  for (const char* name : names) {
    for (const char* side : {"left_", "right_"}) skeleton.joints.push_back(concat(side, name));
  }
}

void add_numbered(Skeleton& skeleton, std::string_view prefix, int count) {
  for (int i = 0; i < count; ++i) skeleton.joints.push_back(concat(prefix, i));
}

void add_chains(Skeleton& skeleton, const std::vector<std::vector<int>>& chains) {
  for (const auto& chain : chains) {
    for (size_t i = 1; i < chain.size(); ++i) skeleton.bones.push_back({chain[i - 1], chain[i]});
  }
}

Skeleton coco(const std::string& name) {
  Skeleton skeleton{.name = name, .joints = {"nose"}};
  add_pairs(skeleton, {"eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"});
  add_chains(skeleton, {{3, 1, 0, 2, 4}, {9, 7, 5, 6, 8, 10}, {15, 13, 11, 12, 14, 16}, {5, 11}, {6, 12}});
  return skeleton;
}

Skeleton blazepose() {
  Skeleton skeleton{.name = "blazepose-33", .is_3d = true};
  add_joints(skeleton, {"nose", "left_eye_inner", "left_eye", "left_eye_outer", "right_eye_inner",
                        "right_eye", "right_eye_outer"});
  add_pairs(skeleton, {"ear", "mouth", "shoulder", "elbow", "wrist", "pinky", "index", "thumb", "hip", "knee",
                       "ankle", "heel", "foot_index"});
  add_chains(skeleton, {{7, 3, 2, 1, 0, 4, 5, 6, 8}, {9, 10}, {11, 12, 24, 23, 11}});
  add_chains(skeleton, {{11, 13, 15, 17, 19, 15, 21}, {12, 14, 16, 18, 20, 16, 22}});
  add_chains(skeleton, {{23, 25, 27, 29, 31, 27}, {24, 26, 28, 30, 32, 28}});
  return skeleton;
}

Skeleton mpii() {
  Skeleton skeleton{.name = "mpii-16"};
  add_joints(skeleton, {"right_ankle", "right_knee", "right_hip", "left_hip", "left_knee", "left_ankle",
                        "pelvis", "thorax", "neck", "head_top", "right_wrist", "right_elbow",
                        "right_shoulder", "left_shoulder", "left_elbow", "left_wrist"});
  add_chains(skeleton, {{0, 1, 2, 6, 3, 4, 5}, {6, 7, 8, 9}, {10, 11, 12, 7, 13, 14, 15}});
  return skeleton;
}

Skeleton halpe() {
  Skeleton skeleton = coco("halpe-26");
  add_joints(skeleton, {"head_top", "neck", "pelvis"});
  add_pairs(skeleton, {"big_toe", "small_toe", "heel"});
  add_chains(skeleton, {{17, 18, 19}, {20, 15, 22}, {15, 24}, {21, 16, 23}, {16, 25}});
  return skeleton;
}

Skeleton whole_body() {
  Skeleton skeleton = coco("coco-wholebody-133");
  add_joints(skeleton, {"left_big_toe", "left_small_toe", "left_heel", "right_big_toe", "right_small_toe",
                        "right_heel"});
  add_chains(skeleton, {{17, 15, 18}, {15, 19}, {20, 16, 21}, {16, 22}});
  add_numbered(skeleton, "face_", 68);
  for (const char* hand : {"left_hand_", "right_hand_"}) {
    const int root = static_cast<int>(skeleton.joints.size());
    add_numbered(skeleton, hand, 21);
    for (int finger = root + 1; finger < root + 21; finger += 4) {
      add_chains(skeleton, {{root, finger, finger + 1, finger + 2, finger + 3}});
    }
  }
  return skeleton;
}

Skeleton hand() {
  Skeleton skeleton{.name = "hand-21",
                    .joints = {"wrist", "thumb_cmc", "thumb_mcp", "thumb_ip", "thumb_tip"}};
  for (const char* finger : {"index_finger_", "middle_finger_", "ring_finger_", "pinky_"}) {
    for (const char* joint : {"mcp", "pip", "dip", "tip"}) skeleton.joints.push_back(concat(finger, joint));
  }
  add_chains(skeleton, {{0, 1, 2, 3, 4}, {0, 5, 9, 13, 17, 0}});
  for (int knuckle = 5; knuckle < 21; knuckle += 4)
    add_chains(skeleton, {{knuckle, knuckle + 1, knuckle + 2, knuckle + 3}});
  return skeleton;
}

/// The points are numbered as in MediaPipe's canonical face.
Skeleton face(bool has_irises) {
  const int points = has_irises ? 478 : 468;
  Skeleton skeleton{.name = concat("face-", points)};
  add_numbered(skeleton, "point_", points);
  // clang-format off
  add_chains(skeleton, {
      // The oval.
      {10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377, 152, 148, 176,
       149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109, 10},
      // The lips, outside and inside.
      {61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291, 409, 270, 269, 267, 0, 37, 39, 40, 185, 61},
      {78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308, 415, 310, 311, 312, 13, 82, 81, 80, 191, 78},
      // The left eye and its brow, and then the right.
      {263, 249, 390, 373, 374, 380, 381, 382, 362, 398, 384, 385, 386, 387, 388, 466, 263},
      {276, 283, 282, 295, 285}, {300, 293, 334, 296, 336},
      {33, 7, 163, 144, 145, 153, 154, 155, 133, 173, 157, 158, 159, 160, 161, 246, 33},
      {46, 53, 52, 65, 55}, {70, 63, 105, 66, 107},
      // The nose, down its ridge and across its base.
      {168, 6, 197, 195, 5, 4}, {98, 97, 2, 326, 327}});
  // clang-format on
  if (has_irises) add_chains(skeleton, {{469, 470, 471, 472, 469}, {474, 475, 476, 477, 474}});
  return skeleton;
}

std::shared_ptr<const Skeleton> numbered_points(int joint_count) {
  Skeleton numbered{.name = concat("points-", joint_count)};
  add_numbered(numbered, "point_", joint_count);
  return std::make_shared<Skeleton>(std::move(numbered));
}

const auto& built_in() {
  static const auto kSkeletons = [] {
    std::vector<std::shared_ptr<const Skeleton>> all;
    for (const Skeleton& skeleton : {coco("coco-17"), blazepose(), mpii(), halpe(), whole_body()}) {
      all.push_back(std::make_shared<Skeleton>(skeleton));
    }
    return all;
  }();
  return kSkeletons;
}

}  // namespace

std::shared_ptr<const Skeleton> find_skeleton(std::string_view name) {
  for (const auto& skeleton : built_in()) {
    if (skeleton->name == name) return skeleton;
  }
  return nullptr;
}

std::vector<std::string> skeleton_names() {
  std::vector<std::string> names;
  for (const auto& skeleton : built_in()) names.push_back(skeleton->name);
  return names;
}

std::shared_ptr<const Skeleton> skeleton_with(int joint_count) {
  for (const auto& skeleton : built_in()) {
    if (std::ssize(skeleton->joints) == joint_count) return skeleton;
  }
  return numbered_points(joint_count);
}

std::shared_ptr<const Skeleton> part_skeleton(int joint_count) {
  static const std::array kSkeletons{std::make_shared<const Skeleton>(hand()),
                                     std::make_shared<const Skeleton>(face(false)),
                                     std::make_shared<const Skeleton>(face(true))};
  for (const auto& skeleton : kSkeletons) {
    if (std::ssize(skeleton->joints) == joint_count) return skeleton;
  }
  return numbered_points(joint_count);
}

}  // namespace sinew
