#include "core/describe/description.h"

#include "tests/core/pose/models.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Graph with_metadata(Graph graph, std::map<std::string, std::string> metadata) {
  graph.metadata = std::move(metadata);
  return graph;
}

TEST(Describe, RecognisesFamiliesByTheirTensors) {
  const Shape square{1, 3, 640, 640};
  const Shape tall{-1, 3, 256, 192};
  const struct {
    Graph graph;
    std::string family;
    std::string skeleton;
  } cases[] = {
      {posenet(), "posenet", "coco-17"},
      {signature({1, 192, 192, 3}, {{"a", {1, 1, 17, 3}}}), "movenet", "coco-17"},
      {signature({1, -1, -1, 3}, {{"a", {1, 6, 56}}}), "movenet-multipose", "coco-17"},
      {blazepose_detector(), "blazepose-detector", "blazepose-33"},
      {blazepose(), "blazepose", "blazepose-33"},
      {rtmo(), "rtmo", "coco-17"},
      {signature(square, {{"dets", {-1, -1, -1}}, {"keypoints", {-1, -1, -1, -1}}}), "rtmo", "coco-17"},
      {signature(square, {{"output0", {1, 56, 8400}}}), "yolo-pose", "coco-17"},
      {with_metadata(signature(square, {{"output0", {-1, -1, -1}}}),
                     {{"task", "pose"}, {"kpt_shape", "[21, 3]"}}),
       "yolo-pose", "points-21"},
      {signature(tall, {{"simcc_x", {-1, 26, 384}}, {"simcc_y", {-1, 26, 512}}}), "simcc", "halpe-26"},
      {signature(tall, {{"simcc_x", {-1, 133, -1}}, {"simcc_y", {-1, 133, -1}}}), "simcc",
       "coco-wholebody-133"},
      {signature(tall, {{"a", {-1, 17, 64, 48}}}), "heatmaps-top-down", "coco-17"},
      {signature({4, 3, 256, 192}, {{"a", {4, 17, 64, 48}}}), "heatmaps-top-down", "coco-17"},
      {with_convolution(signature(tall, {{"simcc_x", {-1, -1, 384}}, {"simcc_y", {-1, -1, 512}}}),
                        {26, 7, 7, 8}),
       "simcc", "halpe-26"},
  };
  for (const auto& [graph, family, skeleton] : cases) {
    const auto model = describe(graph);
    ASSERT_EQ(model->family, family) << model->why_not_pose;
    EXPECT_EQ(model->skeleton->name, skeleton);
    for (const Bone& bone : model->skeleton->bones)
      EXPECT_LT(std::max(bone.from, bone.to), std::ssize(model->skeleton->joints));
  }
}

TEST(Describe, TakesNothingElseForAPoseModel) {
  const Shape square{1, 3, 640, 640};
  for (const Graph& graph :
       {signature(square, {{"logits", {1, 1000}}}), plain_heatmaps(),
        signature(square, {{"letters", {1, 40, 85}}}), signature(square, {{"anything", {-1, -1, -1}}}),
        signature(square, {{"undeclared", {}}}),
        with_metadata(signature(square, {{"output0", {1, 56, 8400}}}), {{"task", "segment"}})}) {
    const auto model = describe(graph);
    EXPECT_EQ(model->role, Role::None) << model->family;
    EXPECT_EQ(model->image_inputs.size(), 1u);
    EXPECT_THAT(model->why_not_pose, HasSubstr(graph.values[graph.outputs[0]].name));
    EXPECT_ERROR(PoseParser{model}, "/nowhere/model.onnx.modelinfo");
  }
  EXPECT_THAT(describe(signature({1, 16000}, {{"a", {1, 1, 17, 3}}}))->why_not_pose,
              HasSubstr("takes no picture"));
}

TEST(Describe, TellsHeadsOfOneShapeApartByName) {
  const auto model = describe(signature({1, -1, -1, 3}, {{"displacement_bwd", {1, -1, -1, 32}},
                                                         {"displacement_fwd", {1, -1, -1, 32}},
                                                         {"part_heatmaps", {1, -1, -1, 24}},
                                                         {"heatmaps", {1, -1, -1, 17}},
                                                         {"long_offsets", {1, -1, -1, 34}},
                                                         {"segments", {1, -1, -1, 1}},
                                                         {"short_offsets", {1, -1, -1, 34}}}));
  EXPECT_EQ(model->family, "bodypix");
  EXPECT_THAT(model->pose_tensors,
              ElementsAre("heatmaps", "short_offsets", "displacement_fwd", "displacement_bwd"));
  EXPECT_THAT(model->mask_tensors, ElementsAre("segments"));
}

TEST(Describe, CutsBeforeCoralsOperator) {
  Graph graph = signature({1, 353, 481, 3}, {{"poses", {1, 10, 17, 2}}}, DType::UInt8);
  Node decoder{.op = "PosenetDecoderOp", .outputs = graph.outputs};
  for (const int channels : {17, 34, 64}) {
    decoder.inputs.push_back(
        graph.add_value({concat("inner", channels), {DType::Float32, {1, 23, 31, channels}}}));
  }
  graph.nodes = {decoder};
  const auto model = describe(graph);
  EXPECT_THAT(model->default_outputs, ElementsAre("inner17", "inner34", "inner64"));
  EXPECT_THAT(model->image_inputs[0].sampling.mean, ElementsAre(0, 0, 0));
  EXPECT_THAT(model->image_inputs[0].sampling.std, ElementsAre(1, 1, 1));
}

TEST(Describe, SaysWhetherAModelGivesDepth) {
  EXPECT_TRUE(describe(blazepose())->skeleton->is_3d);
  EXPECT_FALSE(describe(posenet())->skeleton->is_3d);
  EXPECT_FALSE(describe_with(plain_heatmaps(), "[modelinfo]\nfamily=heatmaps\nskeleton=blazepose-33")
                   ->skeleton->is_3d);
}

TEST(Describe, NormalisesEachChannelBeforeAQuantisedInputsGrid) {
  Graph graph = signature({1, 256, 192, 3}, {{"a", {1, 64, 48, 17}}}, DType::Int8);
  graph.values[graph.inputs[0]].quantization = {DType::Int8, {0.02f}, {-14}};
  const Sampling sampling = describe(graph)->image_inputs[0].sampling;
  EXPECT_NEAR((255 - sampling.mean[2]) / sampling.std[2], (1 - 0.406) / 0.225 / 0.02 - 14, 0.01);
}

TEST(InputSize, FollowsThePictureUnlessAskedFor) {
  const ImageInput input = describe(posenet())->image_inputs[0];
  EXPECT_TRUE(input.channels_first);
  EXPECT_EQ(input.size_for({0, 0, 1280, 720}, {}), (Size{385, 225}));
  EXPECT_EQ(input.size_for({0, 0, 480, 640}, {}), (Size{289, 385}));
  EXPECT_EQ(input.size_for({0, 0, 4000, 1}, {}), (Size{385, 17}));
  EXPECT_EQ(input.size_for({0, 0, 1280, 720}, Size{257, 513}), (Size{257, 513}));
  EXPECT_ERROR(input.size_for({0, 0, 1280, 720}, Size{256, 257}), "try 257 for 256");
  EXPECT_ERROR(describe(rtmo())->image_inputs[0].size_for({}, Size{320, 320}), "fixes that side at 640");

  const ImageInput filter = describe(signature({1, 3, -1, -1}, {{"out", {1, 3, -1, -1}}}))->image_inputs[0];
  EXPECT_EQ(filter.size_for({0, 0, 641, 353}, {}), (Size{641, 353}));
}

}  // namespace
}  // namespace sinew::test
