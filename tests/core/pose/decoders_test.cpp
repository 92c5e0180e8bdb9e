#include <numbers>

#include "core/pose/measure.h"
#include "tests/core/pose/models.h"
#include "tests/support/graph_builder.h"

namespace sinew::test {
namespace {

/// In a frame twice the size of the model's input.
PoseSet parse(const Model& model, std::vector<NamedTensor> outputs, const ParserOptions& options = {}) {
  const Size input = model->image_inputs[0].fixed_size;
  const FrameStamp frame = frame_at(0, {2 * input.width, 2 * input.height});
  PoseParser parser(model);
  parser.update(whole_frame(model, frame, std::move(outputs)), options);
  return parser.poses_at(frame, options);
}

Graph bodypix() {
  return signature({1, 257, 513, 3}, {{"heatmaps", {1, 17, 33, 17}},
                                      {"offsets", {1, 17, 33, 34}},
                                      {"fwd", {1, 17, 33, 32}},
                                      {"bwd", {1, 17, 33, 32}},
                                      {"segments", {1, 17, 33, 1}}});
}

TEST(Decoders, PoseNetGrowsEachPersonAlongTheirLimbs) {
  constexpr int kParents[] = {0, 1, 0, 2, 0, 5, 7, 5, 11, 13, 0, 6, 8, 6, 12, 14};
  constexpr int kChildren[] = {1, 3, 2, 4, 5, 7, 9, 11, 13, 15, 6, 8, 10, 12, 14, 16};
  const Tensor heat = filled({1, 17, 33, 17}, -9), forward = filled({1, 17, 33, 32}),
               backward = filled({1, 17, 33, 32});
  const Tensor segments = filled({1, 17, 33, 1}, -9);
  at(segments, {8, 4, 0}) = 9;
  // Each person is a column of cells, with joint j in row j and the left wrist the strongest.
  for (const int column : {4, 20}) {
    for (int joint = 0; joint < 17; ++joint)
      at(heat, {joint, column, joint}) = joint == 9 ? 9 - column / 10.0f : 3;
    for (int limb = 0; limb < 16; ++limb) {
      at(forward, {kParents[limb], column, limb}) = 16.0f * (kChildren[limb] - kParents[limb]);
      at(backward, {kChildren[limb], column, limb}) = 16.0f * (kParents[limb] - kChildren[limb]);
    }
  }
  const PoseSet set = parse(describe(bodypix()),
                            {{"heatmaps", heat},
                             {"offsets", filled({1, 17, 33, 34})},
                             {"fwd", forward},
                             {"bwd", backward},
                             {"segments", segments}},
                            {.masks = true});
  ASSERT_EQ(set.poses.size(), 2u);
  for (int joint = 0; joint < 17; ++joint) {
    EXPECT_THAT(set.poses[0].keypoints[joint], IsAt(129, 32 * joint + 1, 0.01));
    EXPECT_THAT(set.poses[1].keypoints[joint], IsAt(641, 32 * joint + 1, 0.01));
  }
  ASSERT_EQ(set.masks.size(), 1u);
  const Mask& mask = set.masks[0];
  const auto coverage = [&](Point point) {
    const Point cell = mask.to_frame.inverse()(point);
    return mask.coverage.number(static_cast<int>(cell.y) * mask.coverage.shape()[1] +
                                static_cast<int>(cell.x));
  };
  EXPECT_GT(coverage({129, 257}), 240);
  EXPECT_LT(coverage({161, 257}), 15);
}

TEST(Decoders, MoveNetMultiPoseSwapsAxesAndKeepsItsBoxes) {
  const Tensor rows = filled({1, 6, 56});
  for (int joint = 0; joint < 17; ++joint) put(&at(rows, {2, 3 * joint}), {0.5f, 0.25f, 0.8f});
  put(&at(rows, {2, 51}), {0.25f, 0.125f, 0.75f, 0.5f, 0.7f});
  const PoseSet set = parse(describe(signature({1, 128, 256, 3}, {{"out", rows.shape()}})), {{"out", rows}});
  ASSERT_EQ(set.poses.size(), 1u);
  EXPECT_THAT(set.poses[0].keypoints[16], IsAt(128, 128, 0.01));
  EXPECT_EQ(set.poses[0].box, (Rect{64, 64, 192, 128}));
  EXPECT_FLOAT_EQ(set.poses[0].score, 0.7f);
}

TEST(Decoders, YoloInEachFormThatItIsExportedIn) {
  const struct {
    const char* name;
    Shape shape;
    bool anchors_last;
    float unit;
  } forms[] = {{"raw", {1, 56, 100}, true, 1},
               {"transposed", {1, 100, 56}, false, 1},
               {"normalised", {1, 56, 100}, true, 1 / 640.0f},
               {"suppressed", {1, 100, 57}, false, 1}};
  for (const auto& form : forms) {
    SCOPED_TRACE(form.name);
    const Tensor table = filled(form.shape);
    const bool corners = form.shape[2] == 57;
    const auto add = [&](int anchor, float x, float score) {
      const int64_t step = form.anchors_last ? 100 : 1;
      float* row = form.anchors_last ? &at(table, {0, anchor}) : &at(table, {anchor, 0});
      const float u = form.unit;
      if (corners) put(row, {x - 50, 200, x + 50, 400, score});
      if (!corners) put(row, {x * u, 300 * u, 100 * u, 200 * u, score}, step);
      for (int j = 0; j < 17; ++j)
        put(row + (5 + corners + 3 * j) * step, {x * u, (210 + 10 * j) * u, 0.9f}, step);
    };
    add(3, 102, 0.8f);
    add(7, 100, 0.9f);
    add(50, 400, 0.6f);
    add(99, 250, 0.1f);
    const PoseSet set = parse(describe(signature({1, 3, 640, 640}, {{"out", form.shape}})), {{"out", table}});
    ASSERT_EQ(set.poses.size(), 2u);
    EXPECT_THAT(set.poses[0].box, IsAt(100, 400, 0.01));
    EXPECT_THAT(set.poses[0].keypoints[16], IsAt(200, 740, 0.01));
    EXPECT_THAT(set.poses[1].keypoints[0], IsAt(800, 420, 0.01));
  }
}

TEST(Decoders, OlderYoloExportsGiveTheBoxInSharesAndTheJointsInPixels) {
  const Tensor table = filled({1, 2, 56});
  put(&at(table, {0, 0}), {0.5f, 0.5f, 0.25f, 0.5f, 0.9f});
  for (int joint = 0; joint < 17; ++joint) put(&at(table, {0, 5 + 3 * joint}), {320, 200.0f + joint, 0.9f});
  const PoseSet set =
      parse(describe(signature({1, 3, 640, 640}, {{"out", table.shape()}})), {{"out", table}});
  ASSERT_EQ(set.poses.size(), 1u);
  EXPECT_THAT(set.poses[0].box, IsAt(480, 320, 0.01));
  EXPECT_THAT(set.poses[0].keypoints[16], IsAt(640, 432, 0.01));
}

TEST(Decoders, ReadIntegersByTheirScaleAndZeroPoint) {
  Graph graph = signature({1, 192, 192, 3}, {{"out", {1, 1, 17, 3}}});
  const Tensor stored = Tensor::of({1, 1, 17, 3}, std::vector<int8_t>(51, 22));
  EXPECT_ERROR(parse(describe(graph), {{"out", stored}}),
               "'out' is int8, but the model does not give it one scale");

  const std::vector<ValueId> inputs{graph.add_value({"real"}),
                                    graph.add_constant("scale", filled({}, 0.005f)),
                                    graph.add_constant("zero", Tensor::of<int8_t>({}, {-128}))};
  graph.nodes.push_back({.op = "QuantizeLinear", .inputs = inputs, .outputs = graph.outputs});
  const PoseSet set = parse(describe(graph), {{"out", stored}});
  ASSERT_EQ(set.poses.size(), 1u);
  EXPECT_NEAR(set.poses[0].score, 0.75, 1e-6);
  EXPECT_THAT(set.poses[0].keypoints[0], IsAt(288, 288, 0.01));
}

TEST(Decoders, TopDownHeatmapsAreReadAsTheirTrainingTargetsAreDrawn) {
  constexpr Point kPixel{150.6f, 41.3f};
  const Graph hrnet = signature({1, 3, 256, 192}, {{"out", {1, 17, 64, 48}}});
  const std::pair<Graph, Point> cases[] = {
      {hrnet, {kPixel.x / 4, kPixel.y / 4}},
      {with_convolution(hrnet, {384, 16, 16, 3}), {kPixel.x * 47 / 191, kPixel.y * 63 / 255}}};
  for (const auto& [graph, cell] : cases) {
    const Tensor heat = filled({1, 17, 64, 48});
    for (int i = 0; i < heat.count(); ++i) {
      const auto [y, x] = std::div(i % (64 * 48), 48);
      const Point from{x - cell.x, y - cell.y};
      // The Gaussian is slanted, which a parabola along each axis would misplace.
      heat.data<float>()[i] = std::exp(-(squared_distance(from, {}) + from.x * from.y) / 8);
    }
    const PoseSet set = parse(describe(graph), {{"out", heat}});
    EXPECT_THAT(set.poses.at(0).keypoints[3], IsAt(2 * kPixel.x + 1, 2 * kPixel.y + 1, 0.1));
  }
}

TEST(Decoders, YoloLeavesATinyBoxInPixelsAndLetsNoInfinityHideAnyone) {
  const Tensor table = filled({1, 2, 56}, 300);
  put(&at(table, {0, 0}), {300, 300, 1, 1, INFINITY});
  put(&at(table, {1, 0}), {300, 300, 1, 1, 0.9f});
  const PoseSet set =
      parse(describe(signature({1, 3, 640, 640}, {{"out", table.shape()}})), {{"out", table}});
  ASSERT_EQ(set.poses.size(), 1u);
  EXPECT_THAT(set.poses[0].keypoints[0], IsAt(600, 600, 0.01));
}

TEST(Decoders, BodyPixPlacesAMaskThatIsFinerThanItsHeatmaps) {
  const auto maps = [](int64_t channels) { return filled({1, 17, 33, channels}, -9); };
  const PoseSet set = parse(describe(bodypix()),
                            {{"heatmaps", maps(17)},
                             {"offsets", maps(34)},
                             {"fwd", maps(32)},
                             {"bwd", maps(32)},
                             {"segments", filled({1, 257, 513, 1})}},
                            {.masks = true});
  const Mask& mask = set.masks.at(0);
  EXPECT_EQ(mask.coverage.shape(), (Shape{257, 513}));
  EXPECT_THAT(mask.to_frame(Point{513, 257}), IsAt(1026, 514, 0.01));
}

TEST(Decoders, SimCcReadsBinsFinerThanPixels) {
  const Tensor x = filled({1, 17, 384}), y = filled({1, 17, 512});
  for (int joint = 0; joint < 17; ++joint) {
    at(x, {joint, 101}) = 0.9f;
    at(y, {joint, 20 * joint}) = 0.7f;
  }
  const auto model = describe(signature({1, 3, 256, 192}, {{"simcc_y", y.shape()}, {"simcc_x", x.shape()}}));
  const PoseSet set = parse(model, {{"simcc_x", x}, {"simcc_y", y}});
  ASSERT_EQ(set.poses.size(), 1u);
  EXPECT_THAT(set.poses[0].keypoints[5], IsAt(102, 101, 0.01));
  EXPECT_FLOAT_EQ(set.poses[0].keypoints[5].score, 0.7f);
}

TEST(Decoders, SimCcTakesTheMiddleOfANoisyPeak) {
  const Tensor x = filled({1, 17, 384}), y = filled({1, 17, 512}, 0.9f);
  for (int bin = 0; bin < 384; ++bin) at(x, {0, bin}) = std::exp(-(bin - 100.4f) * (bin - 100.4f) / 72);
  at(x, {0, 98}) += 0.1f;
  const auto model = describe(signature({1, 3, 256, 192}, {{"simcc_x", x.shape()}, {"simcc_y", y.shape()}}));
  const PoseSet set = parse(model, {{"simcc_x", x}, {"simcc_y", y}}, {.min_score = 0.1f});
  EXPECT_NEAR(set.poses.at(0).keypoints[0].x, 101.4, 0.1);
}

TEST(Decoders, HeatmapPeaksAreFoundBetweenCells) {
  for (const bool channels_first : {false, true}) {
    const Tensor heat = filled(channels_first ? Shape{1, 2, 32, 48} : Shape{1, 32, 48, 2});
    for (int y = 0; y < 32; ++y) {
      for (int x = 0; x < 48; ++x) {
        const auto cell = [&](int joint) -> float& {
          return channels_first ? at(heat, {joint, y, x}) : at(heat, {y, x, joint});
        };
        cell(0) = std::exp(-squared_distance({x + 0.5f, y + 0.5f}, {10.8f, 20.3f}) / 8);
        cell(1) = x >= 30 && x < 34 && y >= 5 && y < 8;
      }
    }
    const auto model =
        describe_with(signature({1, 128, 192, 3}, {{"out", heat.shape()}}), "[modelinfo]\nfamily=heatmaps");
    const PoseSet set = parse(model, {{"out", heat}});
    ASSERT_EQ(set.poses.size(), 1u);
    EXPECT_THAT(set.poses[0].keypoints, ::testing::ElementsAre(IsAt(86.4, 162.4, 0.3), IsAt(256, 52, 0.01)));
  }
}

TEST(Decoders, BlazePoseDetectorBlendsAnchorsIntoATurnedRegion) {
  const Tensor rows = filled({1, 2254, 12}), scores = filled({1, 2254, 1}, -20);
  // Two anchors of the coarsest layer's middle cell, which is at (112, 112). The person lies head to the
  // right.
  for (const int i : {0, 1}) {
    const int anchor = 1960 + 24 * 6 + i;
    put(&at(rows, {anchor, 0}), {30, 0, 20, 20, -2.0f * i, 0, 40 - 2.0f * i, 0});
    at(scores, {anchor, 0}) = 3;
  }
  const auto model = describe(blazepose_detector());
  PoseParser parser(model);
  parser.update(whole_frame(model, frame_at(0, {448, 448}), {{"boxes", rows}, {"scores", scores}}), {});
  ASSERT_EQ(parser.proposals()->people.size(), 1u);
  const Region region =
      CropSelector(describe(blazepose()))
          .select(frame_at(0, {448, 448}), {256, 256}, {.proposals = parser.proposals().get()}, {})
          ->crops.at(0)
          .region;
  EXPECT_THAT(region.centre, IsAt(222, 224, 0.01));
  EXPECT_NEAR(region.width, 200, 0.01);
  EXPECT_NEAR(region.angle, std::numbers::pi / 2, 1e-4);
}

TEST(Decoders, BlazePoseRefinesByHeatAndGivesDepth) {
  const Tensor points = filled({1, 195}, 100), heat = filled({1, 64, 64, 39}, -20),
               world = filled({1, 117}, 0.25f);
  at(heat, {26, 27, 0}) = 5;
  const PoseSet set =
      parse(describe(blazepose()),
            {{"points", points}, {"presence", filled({1, 1}, 0.9f)}, {"heat", heat}, {"world", world}},
            {.masks = true});
  ASSERT_EQ(set.poses.size(), 1u);
  const Pose& pose = set.poses[0];
  EXPECT_THAT(pose.keypoints[0], IsAt(216, 208, 0.01));
  EXPECT_THAT(pose.keypoints[32], IsAt(200, 200, 0.01));
  EXPECT_NEAR(pose.keypoints[32].z, 200, 0.01);
  EXPECT_THAT(pose.world, ::testing::AllOf(::testing::SizeIs(33), ::testing::Each(::testing::Each(0.25f))));
  EXPECT_TRUE(set.masks.empty()) << "its tensor was not computed";
}

std::vector<Graph> one_of_each_family() {
  return {bodypix(),
          blazepose(),
          blazepose_detector(),
          signature({1, 192, 192, 3}, {{"a", {1, 1, 17, 3}}}),
          signature({1, 256, 256, 3}, {{"a", {1, 6, 56}}}),
          signature({1, 3, 64, 64}, {{"a", {1, 56, 84}}}),
          signature({1, 3, 64, 64}, {{"dets", {1, 9, 5}}, {"labels", {1, 9}}}),
          with_convolution(signature({1, 3, 64, 64}, {{"a", {1, 84, 6}}}), {16, 3, 3, 12}),
          signature({1, 3, 64, 64}, {{"dets", {1, 9, 5}}, {"keypoints", {1, 9, 17, 3}}}),
          signature({1, 3, 64, 48}, {{"simcc_x", {1, 17, 96}}, {"simcc_y", {1, 17, 128}}}),
          signature({1, 3, 256, 192}, {{"a", {1, 17, 64, 48}}})};
}

TEST(Decoders, GiveOnlyFiniteNumbersWhateverTheModelComputes) {
  const float poisons[] = {NAN, INFINITY, -INFINITY, 3e38f, -1e9f, 0};
  size_t poses = 0;
  for (const Graph& graph : one_of_each_family()) {
    const auto model = describe(graph);
    PoseParser parser(model);
    for (unsigned round = 0; round < 18; ++round) {
      std::vector<NamedTensor> outputs;
      for (const ValueId id : graph.outputs) {
        const Tensor tensor = random_tensor(graph.values[id].type.shape, round + id, 0, 1);
        for (int64_t i = round % 2; i < tensor.count(); i += 1 + round / 6 * 11)
          tensor.data<float>()[i] = poisons[round % 6];
        outputs.push_back({graph.values[id].name, tensor});
      }
      const ParserOptions options{.min_score = 0.1f, .max_poses = 3, .masks = round < 6};
      parser.update(whole_frame(model, frame_at(round / 30.0), outputs), options);
      for (const Pose& pose : parser.poses_at(frame_at((round + 1) / 30.0), options).poses) {
        float sum = pose.score + pose.box.x + pose.box.y + pose.box.width + pose.box.height;
        for (const Keypoint& joint : pose.keypoints) sum += joint.x + joint.y + joint.z + joint.score;
        for (const auto& point : pose.world) sum += point[0] + point[1] + point[2];
        EXPECT_TRUE(std::isfinite(sum)) << model->family << " in round " << round;
        ++poses;
      }
    }
  }
  EXPECT_GT(poses, 50u);
}

TEST(Decoders, NameATensorThatDoesNotFit) {
  for (const Graph& graph : one_of_each_family()) {
    const auto model = describe(graph);
    for (const std::string& wrong : model->pose_tensors) {
      std::vector<NamedTensor> outputs;
      for (const std::string& name : model->pose_tensors) {
        outputs.push_back(
            {name, filled(name == wrong ? Shape{1, 2, 7} : graph.values[graph.find(name)].type.shape)});
      }
      EXPECT_ERROR(parse(model, outputs), "/nowhere/model.onnx: tensor '" + wrong + "' has shape [1, 2, 7]");
    }
    EXPECT_ERROR(parse(model, {}), "was not computed");
  }
}

}  // namespace
}  // namespace sinew::test
