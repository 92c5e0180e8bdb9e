#include "core/pose/extent.h"

#include "core/describe/skeletons.h"
#include "core/pose/measure.h"
#include "tests/core/pose/models.h"

namespace sinew::test {
namespace {

constexpr Rect kPicture{0, 0, 640, 640};

/// An adult who faces the camera, and reaches from y = 100 to 500 and from x = 250 to 350.
Pose standing(const Skeleton& skeleton) {
  const std::vector<std::pair<std::string, Point>> left_side{
      {"eye", {7, 126}},    {"ear", {17, 129}},   {"mouth", {5, 142}},  {"shoulder", {40, 172}},
      {"elbow", {42, 242}}, {"wrist", {42, 300}}, {"hip", {22, 292}},   {"knee", {22, 386}},
      {"ankle", {22, 482}}, {"heel", {22, 492}},  {"toe", {28, 495}},   {"foot", {28, 495}},
      {"nose", {0, 134}},   {"neck", {0, 165}},   {"pelvis", {0, 292}}, {"head_top", {0, 104}},
      {"thorax", {0, 175}}, {"", {42, 316}}};
  Pose pose;
  for (const std::string& name : skeleton.joints) {
    const auto is_named = [&](const auto& part) { return name.find(part.first) != std::string::npos; };
    const Point at = std::ranges::find_if(left_side, is_named)->second;
    pose.keypoints.push_back({300 + (name.starts_with("right_") ? -at.x : at.x), at.y, 0, 0.9f});
  }
  return pose;
}

TEST(PersonBox, HoldsTheHeadAndTheFeetOfEverySkeleton) {
  for (const char* name : {"coco-17", "halpe-26", "blazepose-33", "mpii-16"}) {
    SCOPED_TRACE(name);
    const Skeleton& skeleton = *find_skeleton(name);
    const Rect box = person_box(standing(skeleton), skeleton, kPicture);
    EXPECT_NEAR(box.y, 95, 6);
    EXPECT_NEAR(box.y + box.height, 505, 6);
    EXPECT_GT(overlap(box, {250, 100, 100, 400}), 0.78);
  }
}

TEST(PersonBox, TurnsWithThePerson) {
  const Skeleton& skeleton = *find_skeleton("coco-17");
  Pose pose = standing(skeleton);
  const Affine lie_down{0, 1, 0, 1, 0, 0};
  const Rect expected = lie_down(person_box(pose, skeleton, kPicture));
  transform(pose, lie_down);
  EXPECT_GT(overlap(person_box(pose, skeleton, kPicture), expected), 0.999);
}

TEST(PersonBox, LeavesOutADoubtfulJointUnlessItIsPastTheEdge) {
  const Skeleton& skeleton = *find_skeleton("coco-17");
  Pose pose = standing(skeleton);
  pose.keypoints[9] = {600, 300, 0, 0.05f};
  pose.keypoints[15] = {322, 700, 0, 0.05f};
  const Rect box = person_box(pose, skeleton, kPicture);
  EXPECT_LT(box.x + box.width, 370);
  EXPECT_GE(box.y + box.height, 640);
}

TEST(PersonBox, HasAMarginWhereNamesSayNothing) {
  const Pose pose{.keypoints = {{100, 100, 0, 1}, {100, 200, 0, 1}}};
  EXPECT_GT(overlap(person_box(pose, *skeleton_with(2), kPicture), {92, 92, 16, 116}), 0.999);
}

TEST(Confine, JointsThatPredictionTakesOutOfThePictureScoreNothing) {
  const auto model = describe(rtmo());
  PoseParser parser(model);
  for (int frame = 0; frame <= 10; ++frame) {
    const float x = 535 + 10.0f * frame;
    const Tensor boxes = filled({1, 1, 5}), joints = filled({1, 1, 17, 3});
    std::ranges::copy(std::array{x - 60, 100.0f, x + 20, 400.0f, 0.9f}, boxes.data<float>());
    for (int j = 0; j < 17; ++j)
      std::ranges::copy(std::array{x - 3.0f * j, 100 + 18.0f * j, 0.9f}, joints.data<float>() + 3 * j);
    parser.update(whole_frame(model, frame_at(frame / 10.0), {{"dets", boxes}, {"keypoints", joints}}), {});
  }
  EXPECT_FLOAT_EQ(parser.poses_at(frame_at(1), {}).poses.at(0).keypoints[0].score, 0.9f);
  const Pose later = parser.poses_at(frame_at(1.15), {}).poses.at(0);
  EXPECT_GT(later.keypoints[0].x, 640);
  EXPECT_EQ(later.keypoints[0].score, 0);
  EXPECT_FLOAT_EQ(later.keypoints[16].score, 0.9f);
  EXPECT_NEAR(later.box.x + later.box.width, 640, 1e-3);
}

TEST(Confine, KeepsToThePartOfTheBufferThatIsPicture) {
  Pose pose{.box = {0, 0, 500, 500},
            .keypoints = {{5, 50, 0, 1}, {50, 5, 0, 1}, {50, 111, 0, 1}, {50, 50, 0, 1}}};
  confine(pose, {10, 10, 100, 100});
  EXPECT_EQ(pose.box, (Rect{10, 10, 100, 100}));
  for (size_t joint = 0; joint < 4; ++joint) EXPECT_EQ(pose.keypoints[joint].score, joint == 3);
}

}  // namespace
}  // namespace sinew::test
