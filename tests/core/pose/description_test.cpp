#include "core/pose/description.h"

#include "tests/core/pose/models.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const Outputs kPoseNetHeads = {{"displacement_bwd", {-1, 32, -1, -1}},
                               {"displacement_fwd", {-1, 32, -1, -1}},
                               {"heatmaps", {-1, 17, -1, -1}},
                               {"offsets", {-1, 34, -1, -1}}};

Graph posenet() { return signature({-1, 3, -1, -1}, kPoseNetHeads); }
Graph plain_heatmaps() { return signature({1, 192, 192, 3}, {{"maps", {1, 96, 96, 3}}}); }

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
        signature(square, {{"anything", {-1, -1, -1}}}), signature(square, {{"undeclared", {}}}),
        with_metadata(signature(square, {{"output0", {1, 56, 8400}}}), {{"task", "detect"}})}) {
    const auto model = describe(graph);
    EXPECT_EQ(model->role, Role::None) << model->family;
    EXPECT_EQ(model->image_inputs.size(), 1u);
    EXPECT_THAT(model->why_not_pose, HasSubstr(graph.values[graph.outputs[0]].name));
    EXPECT_ERROR(PoseParser{model}, "/nowhere/model.onnx.modelinfo");
  }
  EXPECT_THAT(describe(signature({1, 16000}, kPoseNetHeads))->why_not_pose, HasSubstr("takes no picture"));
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

const std::string kInfo =
    "[modelinfo]\nversion=1.0\ngroup-id=demo\nfamily=heatmaps\njoints=head,hand,foot\nbones=head-hand-2\n"
    "min-score=0.4\n[image]\nid=picture\ntype=float32\ndims=1,192,192,3\ndir=input\nranges=-1,1;0,1;0,255\n"
    "channel-order=bgr\nfit=crop\n[maps]\nid=heatmaps\ndir=output\n";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string as_utf16(const std::string& ascii) {
  std::string text = "\xff\xfe";
  for (const char letter : ascii) text += {letter, '\0'};
  return text;
}

TEST(ModelInfo, ReadsTheSameHoweverItWasSaved) {
  for (const std::string& text :
       {kInfo, replaced(kInfo, "\n", "\r\n"), replaced(kInfo, "\n", "\r"), "\xef\xbb\xbf" + kInfo,
        as_utf16(kInfo), replaced(replaced(kInfo, "=", " =\t"), "\n", " \n\n  "),
        replaced(replaced(kInfo, ",", " , "), ";", " ; "), replaced(kInfo, "\n", " # why\n; note\n"),
        replaced(kInfo, "\n", " ; why\n"), replaced(kInfo, "fit=crop", "Fit=\"Crop\""),
        kInfo.substr(0, kInfo.size() - 1)}) {
    SCOPED_TRACE(text);
    const auto model = describe_with(plain_heatmaps(), text);
    ASSERT_EQ(model->role, Role::WholePicture);
    EXPECT_THAT(model->skeleton->joints, ElementsAre("head", "hand", "foot"));
    ASSERT_EQ(model->skeleton->bones.size(), 2u);
    EXPECT_EQ(model->skeleton->bones[1].to, 2);
    EXPECT_FLOAT_EQ(model->settings.min_score, 0.4f);
    const ImageInput& input = model->image_inputs[0];
    EXPECT_THAT(input.sampling.mean, ElementsAre(127.5f, 0, 0));
    EXPECT_THAT(input.sampling.std, ElementsAre(127.5f, 255, 1));
    EXPECT_EQ(input.sampling.order, ChannelOrder::Bgr);
    EXPECT_EQ(input.fit, Fit::Crop);
  }
}

TEST(ModelInfo, NamesTheLineAtFault) {
  const std::array<std::string, 3> cases[] = {
      {"version=1.0", "version=2.0", ":2: version"},
      {"family=heatmaps", "family=heatmap", ":4: family=heatmap: expected one of"},
      {"family=heatmaps", "family=simcc", ":4: family=simcc: this family needs the tensors x, y"},
      {"head-hand-2", "head-tail", ":6: bones=head-tail: there is no joint 'tail'"},
      {"head-hand-2", "0-3", ":6: bones=0-3"},
      {"min-score=0.4", "min-score=0,4", ":7: min-score"},
      {"[image]", "[input]", ":8: the model has no tensor 'input'; its inputs and outputs are image, maps"},
      {"[image]", "[image", ":8: expected [section]"},
      {"type=float32", "type=uint8", ":10: type=uint8: the model has float32"},
      {"1,192,192,3", "1,3,192,192", ":11: dims"},
      {"-1,1;0,1;0,255", "0,0", ":13: ranges"},
      {"-1,1;0,1;0,255", "0,0,1,0,2,0", ":13: ranges"},
      {"ranges=-1,1;0,1;0,255", "std=0", ":13: std"},
      {"ranges=-1,1;0,1;0,255", "mean=nan", ":13: mean"},
      {"fit=crop", "fits=crop", ":15: fits=crop: unknown key"},
      {"fit=crop", "size=64x64", ":15: size"},
      {"fit=crop", "dir=input", ":15: dir=input: already set"},
      {"[modelinfo]\n", "", ":1: version"},
      {kInfo, "", " is empty"},
  };
  for (const auto& change : cases) {
    EXPECT_ERROR(describe_with(plain_heatmaps(), replaced(kInfo, change[0], change[1])),
                 "model.onnx.modelinfo" + change[2]);
  }
}

TEST(ModelInfo, OverridesAKnownFamily) {
  const auto model =
      describe_with(posenet(), "[image]\nmean=123.15,115.9,103.06\nsize=513x289\n", "model.modelinfo");
  EXPECT_EQ(model->family, "posenet");
  EXPECT_THAT(model->image_inputs[0].sampling.mean, ElementsAre(123.15f, 115.9f, 103.06f));
  EXPECT_THAT(model->image_inputs[0].sampling.std, ElementsAre(1, 1, 1));
  EXPECT_EQ(model->image_inputs[0].size_for({0, 0, 100, 100}, {}), (Size{513, 289}));
}

TEST(ModelInfo, BindsInnerTensorsByTheirIds) {
  Graph graph = signature({1, 3, 256, 192}, {{"joints", {1, 17, 2}}});
  graph.add_value({"head/across"});
  graph.add_value({"head/down"});
  const auto model =
      describe_with(graph, "[modelinfo]\nfamily=simcc\n[head/down]\nid=y\n[head/across]\nid=x\n");
  EXPECT_THAT(model->default_outputs, ElementsAre("head/across", "head/down"));
}

TEST(ModelInfo, GivesAClassifierItsLabels) {
  const ScratchFolder folder;
  Graph graph = signature({1, 3, 224, 224}, {{"logits", {1, 3}}});
  graph.path = folder / "é model.onnx";
  write_file_atomically(folder / "é model.modelinfo", "[modelinfo]\nlabels-file=labels.txt\n");
  EXPECT_ERROR(describe(graph), "modelinfo:2: labels-file");
  write_file_atomically(folder / "labels.txt", "\xef\xbb\xbftench, Tinca tinca\r\n\r\nshark\r\n\r\n");
  EXPECT_THAT(describe(graph)->labels, ElementsAre("tench, Tinca tinca", "", "shark"));
}

}  // namespace
}  // namespace sinew::test
