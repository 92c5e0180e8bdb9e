// Each kind of finder, and the crops that each kind of landmark model makes of what it finds.

#include <numbers>

#include "core/pose/association.h"
#include "core/pose/measure.h"
#include "tests/core/pose/models.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

MATCHER_P(HasBox, box, concat("has its box at ", box.x, ", ", box.y, ", ", box.width, "x", box.height)) {
  *result_listener << "at " << arg.box.x << ", " << arg.box.y << ", " << arg.box.width << "x"
                   << arg.box.height;
  return overlap(arg.box, box) > 0.999f;
}

/// In a frame of the model's own size.
Proposals find(const Model& model, std::vector<NamedTensor> outputs) {
  const Model finder = as_finder(model);
  PoseParser parser(finder);
  parser.update(whole_frame(finder, frame_at(0, model->image_inputs[0].fixed_size), std::move(outputs)), {});
  return *parser.proposals();
}

Graph mmdeploy() { return signature({1, 3, 320, 320}, {{"dets", {1, -1, -1}}, {"labels", {1, -1}}}); }

/// YOLOX's first convolution reads four pixels at once.
Graph with_focus(Graph graph) { return with_convolution(std::move(graph), {16, 3, 3, 12}); }

constexpr Rect kPerson{100, 40, 60, 200};

TEST(Finders, MmDeploysBoxesAreSortedByClass) {
  const std::vector<NamedTensor> outputs{
      {"dets", Tensor::of<float>({1, 4, 5}, {100, 40, 160, 240, 0.9f, 200, 40, 260, 240, 0.8f,  //
                                             102, 40, 160, 240, 0.7f, 0,   0,  50,  50,  0.1f})},
      {"labels", Tensor::of<int64_t>({1, 4}, {0, 2, 0, 0})}};
  EXPECT_THAT(find(describe(mmdeploy()), outputs).people, ElementsAre(HasBox(kPerson)));
  EXPECT_THAT(find(describe_with(mmdeploy(), "[modelinfo]\nlabels=car,dog,Person"), outputs).people,
              ElementsAre(HasBox(Rect{200, 40, 60, 200})));
  EXPECT_THAT(find(describe(mmdeploy()), {{"dets", filled({1, 0, 5})}, {"labels", filled({1, 0})}}).people,
              IsEmpty());
}

TEST(Finders, YoloxIsToldFromRtmDetByItsFirstLayer) {
  const Model rtmdet = describe(mmdeploy());
  const Model yolox = describe(with_focus(mmdeploy()));
  EXPECT_EQ(rtmdet->family, "rtmdet");
  EXPECT_FLOAT_EQ(rtmdet->image_inputs[0].sampling.mean[0], 103.53f);
  EXPECT_EQ(yolox->family, "yolox");
  EXPECT_EQ(yolox->image_inputs[0].sampling.mean[0], 0);
  EXPECT_EQ(describe(with_focus(signature({1, 3, 320, 320}, {{"out", {1, 6300, 85}}})))->family, "yolo")
      << "an early YOLOv5";
}

TEST(Finders, YoloxWithOrWithoutItsOwnDecoding) {
  // At stride 16, after the 1600 cells of stride 8, the cell in row 8 and column 8.
  constexpr int kRow = 1600 + 8 * 20 + 8;
  for (const bool raw : {true, false}) {
    const Tensor table = filled({1, 2100, 85});
    if (raw)
      put(&at(table, {kRow, 0}), {0.125f, 0.75f, std::log(60 / 16.0f), std::log(200 / 16.0f), 0.9f, 0.8f});
    if (!raw) put(&at(table, {kRow, 0}), {130, 140, 60, 200, 0.9f, 0.8f});
    put(&at(table, {7, 0}), {0, 0, 1, 1, 0.9f, 0.1f, 0.9f});
    const Model model = describe(with_focus(signature({1, 3, 320, 320}, {{"out", table.shape()}})));
    const Proposals found = find(model, {{"out", table}});
    ASSERT_THAT(found.people, ElementsAre(HasBox(kPerson))) << raw;
    EXPECT_FLOAT_EQ(found.people[0].score, 0.72f);
  }
}

TEST(Finders, YoloInEachFormThatItIsExportedIn) {
  const struct {
    const char* name;
    Shape shape;
    std::vector<float> person;
    std::vector<float> other;
  } forms[] = {
      {"v8", {1, 84, 2100}, {130, 140, 60, 200, 0.8f}, {30, 30, 20, 20, 0, 0.9f}},
      {"v8 in shares", {1, 84, 2100}, {130 / 320.f, 140 / 320.f, 60 / 320.f, 200 / 320.f, 0.8f}, {}},
      {"v8 with one class", {1, 5, 2100}, {130, 140, 60, 200, 0.8f}, {}},
      {"v8 transposed", {1, 2100, 84}, {130, 140, 60, 200, 0.8f}, {30, 30, 20, 20, 0, 0.9f}},
      {"v5", {1, 6300, 85}, {130, 140, 60, 200, 0.9f, 0.8f / 0.9f}, {30, 30, 20, 20, 0.9f, 0, 0.9f}},
      {"v5 with one class", {1, 6300, 6}, {130, 140, 60, 200, 0.9f, 0.8f / 0.9f}, {30, 30, 20, 20, 0.1f, 1}},
      {"suppressed", {1, 300, 6}, {100, 40, 160, 240, 0.8f, 0}, {20, 20, 40, 40, 0.9f, 3}},
  };
  for (const auto& [name, shape, person, other] : forms) {
    const Tensor table = filled(shape);
    const auto write = [&, &shape = shape](int row, const std::vector<float>& values) {
      for (int i = 0; i < std::ssize(values); ++i)
        (shape[1] < shape[2] ? at(table, {i, row}) : at(table, {row, i})) = values[i];
    };
    write(70, person);
    write(90, other);
    Graph graph = signature({1, 3, 320, 320}, {{"out", shape}});
    if (shape[1] == 300) graph.nodes.push_back({.op = "TopK"});
    const Proposals found = find(describe(graph), {{"out", table}});
    ASSERT_THAT(found.people, ElementsAre(HasBox(kPerson))) << name;
    EXPECT_NEAR(found.people[0].score, 0.8, 1e-6) << name;
  }
}

TEST(Finders, UltralyticsMetadataSaysWhichClassIsPeople) {
  Graph graph = signature({1, 3, 320, 320}, {{"out", {1, 7, 2100}}});
  graph.metadata = {{"task", "detect"}, {"names", R"({0: 'ball', 1: "keeper's glove", 2: 'person'})"}};
  EXPECT_EQ(describe(graph)->settings.person_class, 2);
  graph.metadata["names"] = "{0: 'cat', 1: 'dog', 2: 'bird'}";
  EXPECT_ERROR(as_finder(describe(graph)), "none of its 3 classes is 'person'");
}

TEST(Finders, SsdAndEfficientDetAreCutBeforeTheirOperator) {
  // An SSD scales its offsets and has a column for the background. EfficientDet does neither.
  for (const bool is_ssd : {true, false}) {
    const float place = is_ssd ? 10 : 1;
    const float size = is_ssd ? 5 : 1;
    const Tensor offsets = filled({1, 2, 4}), scores = filled({1, 2, is_ssd ? 91 : 90});
    put(&at(offsets, {1, 0}),
        {-0.125f * place, -0.375f * place, std::log(1.25f) * size, std::log(0.75f) * size});
    at(scores, {1, is_ssd ? 1 : 0}) = 0.8f;
    at(scores, {0, is_ssd ? 0 : 1}) = 0.9f;

    Graph graph = signature({1, 320, 320, 3}, {{"detections", {1, 25, 4}}}, DType::UInt8);
    const Tensor anchors = Tensor::of<float>({2, 4}, {0.1f, 0.1f, 0.1f, 0.1f, 0.5f, 0.5f, 0.5f, 0.25f});
    const std::vector<ValueId> inputs{graph.add_value({"offsets", offsets.type()}),
                                      graph.add_value({"scores", scores.type()}),
                                      graph.add_constant("anchors", anchors)};
    graph.nodes.push_back({.op = "TFLite_Detection_PostProcess", .inputs = inputs, .outputs = graph.outputs});
    EXPECT_ERROR(describe(graph), "needs the anchors and options");
    graph.nodes[0].attributes = {
        {"y_scale", place}, {"x_scale", place}, {"h_scale", size}, {"w_scale", size}, {"num_classes", 90.0f}};
    const Model model = describe(graph);
    EXPECT_THAT(model->default_outputs, ElementsAre("offsets", "scores"));
    EXPECT_THAT(find(model, {{"offsets", offsets}, {"scores", scores}}).people, ElementsAre(HasBox(kPerson)));
  }
}

Model simcc() {
  return describe(signature({1, 3, 256, 192}, {{"simcc_x", {1, 17, 384}}, {"simcc_y", {1, 17, 512}}}));
}

Region crop_for(const Model& landmarks, const Proposals& found) {
  const Size input = landmarks->image_inputs[0].fixed_size;
  return CropSelector(landmarks).select(frame_at(0), input, {.proposals = &found}, {})->crops.at(0).region;
}

TEST(Framing, EachLandmarkModelMakesItsOwnCropOfACoarsePose) {
  // Someone lies with their head to the right: hips at (300, 300), and shoulders 40 further on.
  const Tensor joints = filled({1, 1, 17, 3});
  for (int joint = 0; joint < 17; ++joint)
    put(&at(joints, {joint, 0}), {joint <= 6 ? 340.f : 300.f, 300, 0.9f});
  const Proposals found =
      find(describe(rtmo()),
           {{"dets", Tensor::of<float>({1, 1, 5}, {220, 280, 380, 320, 0.9f})}, {"keypoints", joints}});

  const Region box = crop_for(simcc(), found);
  EXPECT_THAT(box.centre, IsAt(300, 300, 0.01));
  EXPECT_NEAR(box.width, 1.25 * 160, 0.01);
  EXPECT_EQ(box.angle, 0);
  EXPECT_FALSE(box.window);

  const Region spine = crop_for(describe(blazepose()), found);
  EXPECT_THAT(spine.centre, IsAt(300, 300, 0.01));
  EXPECT_NEAR(spine.angle, std::numbers::pi / 2, 1e-4);
  EXPECT_GT(spine.width, 160);

  const Region square = crop_for(describe(signature({1, 192, 192, 3}, {{"out", {1, 1, 17, 3}}})), found);
  EXPECT_NEAR(square.height, 1.05 * 160, 0.01);
  EXPECT_GT(overlap(square.window.value(), {216, 279, 168, 42}), 0.999);
}

TEST(Framing, ALandmarkModelCannotBeAFinder) {
  EXPECT_ERROR(as_finder(simcc()), "cannot find people");
  EXPECT_ERROR(as_finder(describe(plain_heatmaps())), "not a pose model");
}

TEST(Finders, TilesGiveEachPersonOnceAndWhole) {
  const Model model = describe(mmdeploy());
  const FrameStamp frame = frame_at(0, {1280, 720});
  const Selection selection = *CropSelector(model).select(frame, {320, 320}, {}, {.tiles = 3});
  const Rect person{500, 300, 80, 200};
  const int64_t count = std::ssize(selection.crops);
  const Tensor boxes = filled({count, 1, 5});
  for (int64_t i = 0; i < count; ++i) {
    const Rect whole = selection.crops[i].tensor_to_upright.inverse()(person);
    const Rect seen = intersection(whole, {0, 0, 320, 320});
    const float score = overlap(seen, whole) < 0.99f ? 0.9f : 0.8f;
    if (has_area(seen))
      put(&at(boxes, {i, 0, 0}), {seen.x, seen.y, seen.x + seen.width, seen.y + seen.height, score});
  }
  PoseParser parser(model);
  parser.update({0, model, frame, {320, 320}, selection, {{"dets", boxes}, {"labels", filled({count, 1})}}},
                {});
  EXPECT_THAT(parser.proposals()->people, ElementsAre(HasBox(person)));
}

/// A finder's result for a picture of 1280x720, from the whole view and from one tile of its left half.
class Phantoms : public ::testing::Test {
 protected:
  struct Box {
    Rect upright;
    float score = 0;
  };

  std::vector<Proposal> found(Box in_whole, Box in_tile, bool is_automatic = true) const {
    Selection selection{
        {crop_of_region({{640, 360}, 1280, 720}, kInput), crop_of_region({{360, 360}, 720, 720}, kInput)}};
    selection.crops[1].is_tile = true;
    selection.is_automatic = is_automatic;
    const Tensor boxes = filled({2, 1, 5});
    for (const int crop : {0, 1}) {
      const auto& [upright, score] = crop == 0 ? in_whole : in_tile;
      const Rect box = selection.crops[crop].tensor_to_upright.inverse()(upright);
      put(&at(boxes, {crop, 0, 0}), {box.x, box.y, box.x + box.width, box.y + box.height, score});
    }
    return find_proposals(*model_,
                          {0,
                           model_,
                           frame_at(0, {1280, 720}),
                           kInput,
                           selection,
                           {{"dets", boxes}, {"labels", filled({2, 1})}}},
                          {});
  }

  static constexpr Size kInput{320, 320};
  static constexpr Rect kBody{300, 100, 150, 500};
  Model model_ = describe(mmdeploy());
};

TEST_F(Phantoms, WhatOnlyAnAutomaticTileShowsNeedsBetterOdds) {
  // The threshold of 0.3 is odds of 3 to 7, and 2.5 times those are a score of 0.517.
  EXPECT_THAT(found({}, {kBody, 0.5f}), IsEmpty());
  EXPECT_THAT(found({}, {kBody, 0.53f}), ElementsAre(HasBox(kBody)));
  EXPECT_THAT(found({}, {kBody, 0.35f}, false), SizeIs(1)) << "tiles that were asked for";
  EXPECT_THAT(found({kBody, 0.35f}, {}), SizeIs(1));
  // For a strict finder the factor is 1.5.
  model_ = describe_with(mmdeploy(), "[modelinfo]\nmin-score=0.5");
  EXPECT_THAT(found({}, {kBody, 0.58f}), IsEmpty());
  EXPECT_THAT(found({}, {kBody, 0.62f}), SizeIs(1));
}

TEST_F(Phantoms, ATilesViewOfHalfASurePersonIsNobodyNew) {
  constexpr Rect kUpperHalf{300, 100, 150, 250};
  EXPECT_THAT(found({kBody, 0.8f}, {kUpperHalf, 0.9f}), ElementsAre(HasBox(kBody)));
  EXPECT_THAT(found({kBody, 0.35f}, {kUpperHalf, 0.9f}), SizeIs(2)) << "the whole view is in doubt";
  EXPECT_THAT(found({kBody, 0.8f}, {{320, 300, 40, 120}, 0.9f}), SizeIs(2)) << "someone far behind";
}

TEST_F(Phantoms, ABoxIsCutOffByATilesEdgeButNotByThePictures) {
  EXPECT_THAT(found({}, {{650, 100, 70, 300}, 0.9f}), IsEmpty());
  EXPECT_THAT(found({}, {{0, 420, 70, 300}, 0.9f}), SizeIs(1));
}

TEST_F(Phantoms, ASmallDoubtfulNewcomerInsideASurePersonIsTheirFoot) {
  const auto is_kept = [](Candidate other, float bodys_score = 0.9f) {
    std::vector<Candidate> people{{.pose = {.score = bodys_score, .box = kBody}}, std::move(other)};
    drop_body_parts(people, 0.8f);
    EXPECT_EQ(people.at(0).pose.box, kBody);
    return people.size() == 2;
  };
  const Pose foot{.score = 0.6f, .box = {310, 520, 60, 90}};
  EXPECT_FALSE(is_kept({.pose = foot}));
  EXPECT_TRUE(is_kept({.pose = foot}, 0.7f)) << "the body is in doubt too";
  EXPECT_TRUE(is_kept({.pose = foot, .track_id = 3})) << "they are being followed";
  EXPECT_TRUE(is_kept({.pose = {.score = 0.85f, .box = foot.box}})) << "they are sure";
  EXPECT_TRUE(is_kept({.pose = {.score = 0.6f, .box = {310, 400, 60, 200}}})) << "a child in front";
  EXPECT_TRUE(is_kept({.pose = {.score = 0.6f, .box = {440, 520, 60, 90}}})) << "they stand beside";
}

/// RTMDet and RTMPose as a loop, with stand-ins that see one person in the same place, as surely as they are
/// told.
class BoxChain {
 public:
  int searches = 0;

  std::vector<Pose> step(float box_score, float joint_score) {
    const FrameStamp frame = frame_at(frames_++ / 30.0, {320, 320});
    const auto guidance = landmarks_.guidance();
    if (auto search = first_.select(frame, {320, 320}, {guidance.get()}, {})) {
      ++searches;
      const Tensor boxes = Tensor::of<float>({1, 1, 5}, {100, 40, 160, 240, box_score});
      finder_.update(
          {0, finder_model_, frame, {320, 320}, *search, {{"dets", boxes}, {"labels", filled({1, 1})}}}, {});
    }
    const Selection selection =
        *second_.select(frame, {192, 256}, {guidance.get(), finder_.proposals().get()}, {});
    const int64_t count = std::ssize(selection.crops);
    const Tensor x = filled({count, 17, 384}), y = filled({count, 17, 512});
    for (int64_t crop = 0; crop < count; ++crop) {
      for (int joint = 0; joint < 17; ++joint) {
        const Point place = selection.crops[crop].tensor_to_upright.inverse()(
            Point{110.f + 40 * (joint % 2), 60.f + 10 * joint});
        // Only the head and shoulders are in view.
        const float score = joint <= 6 ? joint_score : 1e-5f;
        // A joint beyond the crop peaks at its edge.
        at(x, {crop, joint, std::clamp(std::lround(2 * place.x), 0L, 383L)}) = score;
        at(y, {crop, joint, std::clamp(std::lround(2 * place.y), 0L, 511L)}) = score;
      }
    }
    landmarks_.update({0, landmark_model_, frame, {192, 256}, selection, {{"simcc_x", x}, {"simcc_y", y}}},
                      {});
    return landmarks_.poses_at(frame, {}).poses;
  }

 private:
  Model finder_model_ = describe(mmdeploy());
  Model landmark_model_ = simcc();
  CropSelector first_{finder_model_};
  CropSelector second_{landmark_model_};
  PoseParser finder_{finder_model_};
  PoseParser landmarks_{landmark_model_};
  int frames_ = 0;
};

TEST(BoxChain, FollowsSomeoneByTheirJointsWithASteadyScoreUntilTheyLeave) {
  BoxChain chain;
  for (int frame = 0; frame < 90; ++frame) {
    const std::vector<Pose> poses = chain.step(0.5f, 0.98f);
    ASSERT_THAT(poses, SizeIs(1)) << "frame " << frame;
    EXPECT_EQ(poses[0].id, 1);
    EXPECT_NEAR(poses[0].score, 0.7, 1e-4);
  }
  EXPECT_LT(chain.searches, 10);
  EXPECT_THAT(chain.step(0, 0.15f), IsEmpty());
}

TEST(BoxChain, SureJointsMakeUpForAFaintBox) {
  for (const float joints : {0.8f, 0.4f}) {
    BoxChain chain;
    chain.step(0, 0);
    for (int frame = 0; frame < 60; ++frame)
      ASSERT_THAT(chain.step(0.32f, joints), SizeIs(joints > 0.5f)) << frame;
  }
}

TEST(BoxChain, ASureBoxMakesUpForFaintJoints) {
  EXPECT_THAT(BoxChain().step(0.8f, 0.1f), SizeIs(1));
  EXPECT_THAT(BoxChain().step(0.35f, 0.1f), IsEmpty());
}

}  // namespace
}  // namespace sinew::test
