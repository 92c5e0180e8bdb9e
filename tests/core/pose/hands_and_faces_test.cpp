// Hands and faces, with stand-ins for their models that see the true parts wherever a crop shows them.

#include "core/describe/part_models.h"
#include "core/describe/skeletons.h"
#include "core/pose/drawing.h"
#include "core/pose/measurements.h"
#include "core/pose/offline_smoother.h"
#include "core/pose/parts/crops.h"
#include "core/pose/parts/part_tracker.h"
#include "tests/core/pose/models.h"

namespace sinew::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr Size kPartsFrame{1280, 720};

Model palm_finder() {
  return describe_part(signature({1, 192, 192, 3}, {{"a", {1, 2016, 18}}, {"b", {1, 2016, 1}}}));
}
Model face_finder() {
  return describe_part(signature({1, 128, 128, 3}, {{"a", {1, 896, 16}}, {"b", {1, 896, 1}}}));
}
Model recropper() { return describe_part(signature({1, 256, 256, 3}, {{"a", {1, 1, 1, 4}}})); }
Graph hand_graph() {
  return signature({1, 224, 224, 3}, {{"a", {1, 63}}, {"b", {1, 1}}, {"c", {1, 1}}, {"d", {1, 63}}});
}
Graph face_graph(int64_t points) {
  return signature({1, 192, 192, 3}, {{"a", {1, 1, 1, 3 * points}}, {"b", {1, 1, 1, 1}}});
}

/// An upright hand or face. `root` is its wrist or its nose.
struct Truth {
  PartName name;
  Point root;
  float size = 60;

  /// In sizes, from the root.
  Point at(float x, float y) const { return {root.x + x * size, root.y + y * size}; }
  Point middle() const { return name == PartName::Face ? root : at(0, -0.5f); }

  Point landmark(int index) const {
    if (name == PartName::Face) {
      if (index == 33 || index == 263) return at(index == 33 ? -0.3f : 0.3f, -0.2f);
      return index == 1 ? root : at(0.5f * std::cos(index * 1.0f), 0.5f * std::sin(index * 1.0f));
    }
    const auto [finger, joint] = std::div(index - 1, 4);
    return index == 0 ? root : at(0.15f * (finger - 2), -0.55f - 0.15f * joint);
  }
};

/// Someone who faces the camera with both forearms raised. At scale 1 a forearm is 80 pixels long.
Pose body_at(int id, float x, float scale = 1) {
  Pose pose{id, 0.9f, {x - 130 * scale, 100, 260 * scale, 500 * scale}, {{x, 100 + 50 * scale, 0, 0.9f}}};
  const std::vector<Point> left{{12, 40},   {28, 45},  {50, 120}, {110, 190},
                                {110, 110}, {35, 290}, {35, 390}, {35, 490}};
  for (const Point joint : left) {
    for (const float side : {1.0f, -1.0f})
      pose.keypoints.push_back({x + side * joint.x * scale, 100 + joint.y * scale, 0, 0.9f});
  }
  return pose;
}
constexpr int kNose = 0, kLeftWrist = 9, kRightWrist = 10, kLeftHip = 11, kRightHip = 12;

class HandsAndFaces : public ::testing::Test {
 protected:
  void add_person(int id, float x, float scale = 1) {
    const Pose& body = bodies_.emplace_back(body_at(id, x, scale));
    truths_.push_back({PartName::LeftHand, position(body.keypoints[kLeftWrist]), 60 * scale});
    truths_.push_back({PartName::RightHand, position(body.keypoints[kRightWrist]), 60 * scale});
    truths_.push_back({PartName::Face, position(body.keypoints[kNose]), 60 * scale});
  }

  FrameStamp next_frame() {
    FrameStamp frame = frame_at(frames_++ / 30.0, kPartsFrame);
    frame.geometry.mirrored = mirrored_;
    return frame;
  }

  PoseSet people_in(const FrameStamp& frame) const {
    PoseSet set{find_skeleton("coco-17"), bodies_};
    set.measurements =
        std::make_shared<Measurements>(Measurements{.picture = frame.geometry.visible, .poses = bodies_});
    transform(set, frame.geometry.upright_to_stored());
    return set;
  }

  /// One frame in every-frame mode.
  PoseSet step() {
    const FrameStamp frame = next_frame();
    PoseSet set = people_in(frame);
    constexpr std::array kKinds{PartKind::Hands, PartKind::Face};
    tracker_.see(set, frame, kKinds);
    for (const PartKind kind : kKinds) {
      const bool is_face = kind == PartKind::Face;
      if (tracker_.wants_search(kind, options_.search_interval)) {
        ++searches_;
        tracker_.add_search(infer(is_face ? face_finder_ : palm_finder_, frame, {{{640, 360}, 1280, 720}}));
      }
      tracker_.add_refinements(
          infer(is_face ? face_finder_ : recropper_, frame, tracker_.crops_to_refine(kind, false)));
      tracker_.add_landmarks(infer(is_face ? mesh_ : hand_, frame, tracker_.crops_to_measure(kind)), options_,
                             [&] { return ++last_id_; });
    }
    tracker_.add_parts(set, frame, options_);
    return set;
  }

  /// The names of a pose's parts.
  static std::vector<std::string> names(const Pose& pose) {
    std::vector<std::string> all;
    for (const Part& part : pose.parts) all.push_back(part.name);
    return all;
  }

  std::vector<Pose> bodies_;
  std::vector<Truth> truths_;
  ParserOptions options_;
  bool mirrored_ = false;
  float jitter_ = 0;
  float presence_ = 0.95f;
  int crops_ = 0;
  int searches_ = 0;
  PartTracker tracker_;

 private:
  Inference infer(const Model& model, const FrameStamp& frame, const std::vector<Region>& regions) {
    Inference inference{0, model, frame, model->image_inputs[0].fixed_size};
    const int64_t count = std::ssize(regions);
    if (count == 0) return inference;
    crops_ += static_cast<int>(count);
    for (size_t head = 0; head < model->pose_tensors.size(); ++head) {
      Shape shape = model->recipe->heads[head].shapes[0];
      shape[0] = count;
      inference.outputs.push_back({model->pose_tensors[head], filled(shape, -9)});
    }
    for (int64_t crop = 0; crop < count; ++crop) {
      inference.selection.crops.push_back(crop_of_region(regions[crop], inference.input_size));
      std::vector<float*> heads;
      for (const NamedTensor& output : inference.outputs)
        heads.push_back(output.tensor.part(crop, count).data<float>());
      look(model, inference.selection.crops.back(), heads);
    }
    return inference;
  }

  void look(const Model& model, const Crop& crop, const std::vector<float*>& heads) const {
    const auto offset = [&](const Truth& part) { return distance(part.middle(), crop.region.centre); };
    std::vector<Truth> shown;
    for (const Truth& part : truths_) {
      if (kind_of(part.name) == model->recipe->part->kind && offset(part) < crop.region.width / 2)
        shown.push_back(part);
    }
    std::ranges::sort(shown, {}, offset);
    const Affine to_tensor = crop.tensor_to_upright.inverse();
    if (model == recropper_) {
      // The real one too gives a crop where there is no hand.
      const Truth part = shown.empty() ? Truth{PartName::LeftHand, crop.region.centre} : shown[0];
      const Point middle = to_tensor(part.at(0, -0.3f)), below = to_tensor(part.at(0, 0.4f));
      put(heads[0], {middle.x, middle.y, below.x, below.y});
    } else if (model->role == Role::Detector) {
      for (size_t row = 0; row < shown.size(); ++row) detect(shown[row], to_tensor, row, heads);
    } else if (!shown.empty()) {
      for (int index = 0; index < std::ssize(model->skeleton->joints); ++index) {
        const Point truth = shown[0].landmark(index);
        const Point at = to_tensor(Point{truth.x + (frames_ % 2 ? jitter_ : -jitter_), truth.y});
        put(heads[0] + ptrdiff_t{3} * index, {at.x, at.y, 0});
      }
      *heads[1] = model == hand_ ? presence_ : 5;
      if (model == hand_) *heads[2] = shown[0].name == PartName::RightHand ? 0.95f : 0.05f;
    }
  }

  /// Writes a finder's row, as offsets from one of the first anchors, which are two to a cell of 8 pixels.
  static void detect(const Truth& part, const Affine& to_tensor, size_t row,
                     const std::vector<float*>& heads) {
    const bool is_face = part.name == PartName::Face;
    const std::vector<Point> points =
        is_face ? std::vector<Point>{{-0.2f, -0.2f}, {0.2f, -0.2f}, {0, 0}, {0, 0.2f}, {-0.4f, 0}, {0.4f, 0}}
                : std::vector<Point>{{0, 0}, {0, 0}, {0, -0.55f}, {0, 0}, {0, 0}, {0, 0}, {0, 0}};
    float* values = heads[0] + row * (4 + 2 * points.size());
    const auto write = [&](Point upright) {
      const Point at = to_tensor(upright);
      const size_t cell = row / 2;
      put(values, {at.x - 4 - 8.0f * cell, at.y - 4});
      values += 2;
    };
    write(part.at(0, is_face ? 0 : -0.25f));
    const float side = distance(to_tensor(part.root), to_tensor(part.at(0, is_face ? 1 : 0.55f)));
    put(std::exchange(values, values + 2), {side, side});
    for (const Point point : points) write(part.at(point.x, point.y));
    heads[1][row] = 5;
  }

  const Model palm_finder_ = palm_finder(), face_finder_ = face_finder(), recropper_ = recropper();
  const Model hand_ = describe_part(hand_graph()), mesh_ = describe_part(face_graph(468));
  int frames_ = 0;
  int last_id_ = 100;
};

TEST(PartModels, AreKnownByTheirTensorsAndAreNoPoseModels) {
  EXPECT_EQ(describe_part(hand_graph())->skeleton->joints[8], "index_finger_tip");
  EXPECT_THAT(describe_part(hand_graph())->pose_tensors, ElementsAre("a", "b", "c"));
  EXPECT_EQ(describe_part(face_graph(478))->skeleton->name, "face-478");
  EXPECT_EQ(describe_part(blazepose()), nullptr);
  EXPECT_EQ(describe_part(blazepose_detector()), nullptr);
  EXPECT_THAT(describe(hand_graph())->why_not_pose, ::testing::HasSubstr("parts=hands,face"));
  EXPECT_ERROR(find_parts({"feet"}, ""), "one of the catalog's: hands, hands-lite, face");
}

TEST_F(HandsAndFaces, TwoPeopleEachGetTheirOwnInAFirstFrameMirroredOrNot) {
  add_person(1, 400);
  add_person(2, 700);
  for (const bool mirrored : {false, true}) {
    mirrored_ = mirrored;
    tracker_.forget();
    const PoseSet set = step();
    ASSERT_THAT(set.poses, SizeIs(2));
    for (const Pose& pose : set.poses) {
      ASSERT_THAT(names(pose), ElementsAre("left_hand", "right_hand", "face"));
      const auto& body = pose.keypoints;
      EXPECT_THAT(pose.parts[0].keypoints[0], IsAt(body[kLeftWrist].x, body[kLeftWrist].y, 0.1));
      EXPECT_THAT(pose.parts[1].keypoints[0], IsAt(body[kRightWrist].x, body[kRightWrist].y, 0.1));
      EXPECT_THAT(pose.parts[2].keypoints[1], IsAt(body[kNose].x, body[kNose].y, 0.1));
      EXPECT_EQ(pose.parts[0].keypoints[0].x > pose.parts[1].keypoints[0].x, !mirrored);
    }
  }
  EXPECT_EQ(searches_, 0);
}

TEST_F(HandsAndFaces, AHandThatTwoCropsShowBelongsToTheNearerWrist) {
  add_person(1, 400);
  add_person(2, 640);
  // The second person's right hand is behind the first one's left.
  truths_.erase(truths_.begin() + 4);
  for (int frame = 0; frame < 10; ++frame) {
    const PoseSet set = step();
    EXPECT_THAT(names(set.poses[0]), ElementsAre("left_hand", "right_hand", "face"));
    EXPECT_THAT(names(set.poses[1]), ElementsAre("left_hand", "face"));
  }
}

TEST_F(HandsAndFaces, WhatIsTooSmallOrHiddenIsAbsentAndCostsNoCrop) {
  add_person(1, 300, 0.2f);
  add_person(2, 700);
  for (const int joint : {kNose, kLeftWrist, kRightWrist}) bodies_[1].keypoints[joint].score = 0.05f;
  for (const Pose& pose : step().poses) EXPECT_THAT(pose.parts, IsEmpty());
  EXPECT_EQ(crops_, 0);
}

TEST_F(HandsAndFaces, WhatKeepsBeingMissedIsLookedForLessOftenUntilItIsBack) {
  add_person(1, 400);
  const std::vector<Truth> all = std::exchange(truths_, {});
  for (int frame = 0; frame < 30; ++frame) EXPECT_THAT(step().poses[0].parts, IsEmpty());
  EXPECT_LT(crops_, 30 * 5 / 3);
  truths_ = all;
  for (int frame = 0; frame < 5; ++frame) step();
  EXPECT_THAT(step().poses[0].parts, SizeIs(3));
}

TEST_F(HandsAndFaces, CloseUpsWithNoBodyAreGroupedIntoPeople) {
  truths_ = {{PartName::RightHand, {300, 500}, 200},
             {PartName::LeftHand, {700, 500}, 200},
             {PartName::LeftHand, {1100, 500}, 200}};
  for (int frame = 0; frame < 20; ++frame) {
    const PoseSet set = step();
    ASSERT_THAT(set.poses, SizeIs(2));
    EXPECT_EQ(set.poses[0].parts.size() + set.poses[1].parts.size(), 3u);
    for (const Pose& pose : set.poses) {
      EXPECT_THAT(pose.id, ::testing::AnyOf(101, 102));
      EXPECT_FALSE(has_body(pose));
      EXPECT_THAT(pose.keypoints, SizeIs(17));
      EXPECT_GE(pose.box.height, 199);
      for (const Part& part : pose.parts)
        EXPECT_EQ(part.name, part.keypoints[0].x < 500 ? "right_hand" : "left_hand");
    }
    for (Truth& part : truths_) part.root.y += 3;
  }
  EXPECT_LE(searches_, 4);
  truths_.clear();
  EXPECT_THAT(step().poses, IsEmpty());
}

TEST_F(HandsAndFaces, ADoubtfulCloseUpCountsInAPhotoButMustProveItselfInAVideo) {
  truths_ = {{PartName::RightHand, {300, 500}, 200}};
  presence_ = 0.6f;
  EXPECT_THAT(step().poses, SizeIs(1));
  options_.is_video = true;
  tracker_.forget();
  for (int frame = 0; frame < 10; ++frame) EXPECT_THAT(step().poses, IsEmpty());
  tracker_.forget();
  EXPECT_THAT(step().poses, IsEmpty());
  presence_ = 0.9f;
  EXPECT_THAT(step().poses, SizeIs(1));
}

TEST_F(HandsAndFaces, CloseUpsCountTowardsMaxPoses) {
  options_.max_poses = 1;
  truths_ = {{PartName::Face, {300, 300}, 200}, {PartName::Face, {900, 300}, 200}};
  EXPECT_THAT(step().poses, SizeIs(1));
}

TEST_F(HandsAndFaces, AHandWhoseArmIsOutOfViewGoesToTheOneWhoIsClose) {
  add_person(1, 640, 2);
  for (const int joint : {kLeftWrist, kRightWrist, kLeftHip, kRightHip})
    bodies_[0].keypoints[joint].score = 0;
  truths_.erase(truths_.begin());
  const PoseSet set = step();
  ASSERT_THAT(set.poses, SizeIs(1));
  EXPECT_THAT(names(set.poses[0]), ElementsAre("right_hand", "face"));
}

TEST_F(HandsAndFaces, ABodyThatAppearsTakesOverItsCloseUps) {
  add_person(1, 640, 1.5f);
  const std::vector<Pose> body = std::exchange(bodies_, {});
  ASSERT_THAT(step().poses, SizeIs(1));
  bodies_ = body;
  const PoseSet set = step();
  ASSERT_THAT(set.poses, SizeIs(1));
  EXPECT_EQ(set.poses[0].id, 1);
  EXPECT_THAT(set.poses[0].parts, SizeIs(3));
}

TEST_F(HandsAndFaces, AnOlderResultMovesWithItsWristAndThenExpires) {
  add_person(1, 400);
  step();
  bodies_[0].keypoints[kLeftWrist].x += 40;
  for (const double seconds : {0.1, 2.0}) {
    const FrameStamp later = frame_at(seconds, kPartsFrame);
    PoseSet set = people_in(later);
    tracker_.add_parts(set, later, options_);
    ASSERT_THAT(set.poses[0].parts, SizeIs(seconds < 1 ? 3 : 0));
    if (seconds < 1) {
      EXPECT_THAT(set.poses[0].parts[0].keypoints[0], IsAt(550, 210, 0.1));
    }
  }
}

TEST_F(HandsAndFaces, AreSmoothedAsTheyComeAndAgainWithHindsight) {
  add_person(1, 400);
  jitter_ = 1;
  OfflineSmoother smoother(10);
  for (int frame = 0; frame < 20; ++frame) {
    const PoseSet set = step();
    if (frame > 10) {
      EXPECT_THAT(set.poses[0].parts[0].keypoints[0], IsAt(510, 210, 0.4));
    }
    smoother.push(frame_at(frame / 30.0).time, set);
  }
  for (int frame = 0; frame < 8; ++frame) smoother.pop();
  const Pose pose = smoother.pop().poses.at(0);
  ASSERT_THAT(pose.parts, SizeIs(3));
  EXPECT_THAT(pose.parts[0].keypoints[0], IsAt(510, 210, 0.4));
}

TEST_F(HandsAndFaces, AreDrawnInPlaceOfTheBodysOwnJointsOfTheFace) {
  add_person(1, 400);
  const PoseSet set = step();
  DrawList list;
  draw_poses(set, {}, kPartsFrame, list);
  std::vector<Point> ends;
  for (const Stroke& stroke : list.strokes) ends.push_back(stroke.to);
  const Point tip = truths_[0].landmark(20);
  EXPECT_THAT(ends, Contains(IsAt(tip.x, tip.y, 0.01)));
  EXPECT_THAT(ends, ::testing::Not(Contains(IsAt(412, 140, 0.01)))) << "the body's left eye";
}

TEST(PartCrops, TheLandmarksCropGivesWayToARefinerThatDisagrees) {
  const Region refined{{100, 100}, 100, 100, 3.1f};
  const std::vector<Keypoint> inside{{80, 70}, {120, 130}};
  EXPECT_TRUE(agrees_with_refiner(PartKind::Hands, {{115, 100}, 130, 130, -3}, inside, refined));
  EXPECT_FALSE(agrees_with_refiner(PartKind::Face, {{115, 100}, 100, 100, 3.1f}, inside, refined));
  EXPECT_FALSE(agrees_with_refiner(PartKind::Hands, {{100, 100}, 100, 100, 2}, inside, refined));
  EXPECT_FALSE(agrees_with_refiner(PartKind::Hands, {{100, 100}, 150, 150, 3.1f}, inside, refined));
  EXPECT_FALSE(agrees_with_refiner(PartKind::Hands, refined, std::vector<Keypoint>{{100, 148}}, refined));
}

}  // namespace
}  // namespace sinew::test
