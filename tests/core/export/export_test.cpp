#include "core/export/export.h"

#include <algorithm>
#include <filesystem>

#include "core/base/file.h"
#include "core/describe/family.h"
#include "core/describe/stored_anchors.h"
#include "core/model/load.h"
#include "core/model/onnx/proto.h"
#include "core/model/read.h"
#include "core/ops/operator.h"
#include "tests/backends/support/operator_cases.h"
#include "tests/core/compile/random_graph.h"
#include "tests/core/model/tflite_samples.h"
#include "tests/support/onnx_writer.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Inputs = std::map<std::string, Tensor>;
using Words = std::vector<std::string>;

Graph read(const std::string& bytes) { return read_model(FileBytes::copy_of(bytes), "cut.onnx"); }

Plan exported(const Graph& model, const PlanRequest& request = {}) {
  return compile_to_onnx(model, request, TailPlace::Exported);
}

Words operators_of(const Plan& plan) {
  Words names;
  for (const Node& node : plan.graph.nodes) names.push_back(node.op);
  return names;
}

int64_t opset_of(const Plan& plan) {
  Quotas quotas;
  return onnx::parse_model(encode_onnx(plan), quotas).opset;
}

/// What the file gives when Sinew reads it back.
std::vector<Tensor> results_of(const Plan& plan, Inputs inputs) {
  const Graph cut = read(encode_onnx(plan));
  std::erase_if(
      inputs, [&](const auto& input) { return std::ranges::count(cut.inputs, cut.find(input.first)) == 0; });
  return evaluate(cut, inputs, {});
}

void expect_same_results(const Graph& model, const Inputs& inputs) {
  const std::vector<Tensor> expected = evaluate(model, inputs, {});
  const std::vector<Tensor> actual = results_of(exported(model), inputs);
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_EQ(actual[i].type(), expected[i].type()) << "output " << i;
    EXPECT_LE(relative_error(actual[i], expected[i]), 1e-4) << "output " << i;
  }
}

TEST(Export, KeepsEachOperatorsResults) {
  for (const OperatorCase& each : operator_cases()) {
    SCOPED_TRACE(each.name);
    Example example = each.example();
    EXPECT_NO_THROW(expect_same_results(example.graph(), example.inputs()));
  }
  for (const OperatorSample& sample : operator_samples()) {
    SCOPED_TRACE(sample.description);
    EXPECT_NO_THROW(expect_same_results(*sample.model.load(), sample.inputs));
  }
}

TEST(Export, KeepsTheResultsOfRandomGraphsCutAtRandom) {
  for (unsigned seed = 100; seed < 160; ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    const Graph graph = random_graph(seed, 20);
    EXPECT_NO_THROW(
        expect_same_results(graph, {{"x", random_tensor(graph.values[graph.find("x")].type.shape, seed)}}));
  }
}

TEST(Export, TransposesAChannelsLastNetworkOnlyAtItsEnds) {
  GraphBuilder b;
  const ValueId first =
      b.node("Relu", {b.node("Conv", {b.input("x", {1, 8, 8, 3}), b.weights({4, 1, 1, 3})})});
  const ValueId gate = b.node("Sigmoid", {b.node("ReduceMean", {first, b.ints({1, 2})})});
  const ValueId both = b.node("Concat", {first, b.node("Mul", {first, gate})}, {{"axis", int64_t{3}}});
  b.output(b.node("Conv", {both, b.weights({2, 3, 3, 8})}, {{"auto_pad", "SAME_UPPER"}}), "y");
  const Plan plan = exported(b.graph());
  EXPECT_THAT(operators_of(plan), ElementsAre("Transpose", "Conv", "Relu", "GlobalAveragePool", "Sigmoid",
                                              "Mul", "Concat", "Conv", "Transpose"));
  EXPECT_EQ(opset_of(plan), 13);
}

TEST(Export, LeavesAChannelsFirstNetworkAsItWasAndFoldsItsShapes) {
  GraphBuilder b;
  const ValueId conv = b.node("Conv", {b.input("x", {1, 3, kFreeSide, kFreeSide}), b.weights({4, 3, 1, 1})});
  const ValueId leading = b.node("Slice", {b.node("Shape", {conv}), b.ints({0}), b.ints({2})});
  const ValueId rows =
      b.node("Reshape", {conv, b.node("Concat", {leading, b.ints({-1})}, {{"axis", int64_t{0}}})});
  b.output(b.node("HardSwish", {b.node("MatMul", {rows, b.weights({30, 2})})}), "y");
  const Plan plan = exported(read(encode_onnx(b.graph(), 20)), {.inputs = {{"x", {1, 3, 5, 6}}}});
  EXPECT_THAT(operators_of(plan), ElementsAre("Conv", "Reshape", "MatMul", "HardSwish"));
  EXPECT_EQ(opset_of(plan), 14);
}

TEST(Export, StatesQuantisationAsQdqAndKeepsItThroughASecondExport) {
  const Inputs inputs{{"x", Tensor::of<uint8_t>({1, 1, 2, 2}, {102, 104, 0, 120})}};
  const Plan first = exported(*quantised_block().load());
  for (const Plan& plan : {first, exported(read(encode_onnx(first)))}) {
    EXPECT_THAT(results_of(plan, inputs).at(0).to_ints(), ElementsAre(13, 19, -56, 36));
    EXPECT_THAT(operators_of(plan), Not(Contains("Clip")));
    const Graph& graph = plan.graph;
    const auto stored_type = [&](ValueId id) {
      const auto maker = std::ranges::find(graph.nodes, std::vector{id}, &Node::outputs);
      const bool is_dequantised = maker != graph.nodes.end() && maker->op == "DequantizeLinear";
      return is_dequantised ? graph.input_of(*maker, 0).type.dtype : DType::Float32;
    };
    const Node& conv = *std::ranges::find(graph.nodes, "Conv", &Node::op);
    EXPECT_EQ(stored_type(conv.inputs[0]), DType::UInt8);
    EXPECT_EQ(stored_type(conv.inputs[1]), DType::Int8);
    EXPECT_EQ(stored_type(conv.inputs[2]), DType::Int32);
    EXPECT_EQ((&conv + 1)->op, "QuantizeLinear");
  }
}

TEST(Export, KeepsNodesWhoseShapesDependOnData) {
  GraphBuilder b;
  const ValueId x = b.input("x", {4});
  const ValueId places =
      b.node("Flatten", {b.node("NonZero", {b.node("Relu", {x})})}, {{"axis", int64_t{0}}});
  b.output(b.node("ReduceMax", {b.node("Gather", {x, places}), b.ints({0})}), "positive");
  const Plan plan = exported(b.graph());
  EXPECT_EQ(plan.graph.output_of(plan.graph.nodes.back()).type.shape, (Shape{kFreeSide, kFreeSide}));
  expect_same_results(b.graph(), {{"x", Tensor::of<float>({4}, {1, -2, 3, -4})}});
  EXPECT_THAT(operators_of(compile_to_onnx(b.graph(), {}, TailPlace::LeftToTheHost)),
              Not(Contains("NonZero")));
}

TEST(Export, CarriesAnSsdsAnchors) {
  Graph graph;
  store_anchors({Tensor::of<float>({2, 4}, {1, 2, 3, 4, 5, 6, 7, 0.1f}), {10, 10, 5, 5}, 1}, graph);
  const Anchors anchors = stored_anchors(graph).value();
  EXPECT_EQ(relative_error(anchors.boxes, Tensor::of<float>({2, 4}, {1, 2, 3, 4, 5, 6, 7, 0.1f})), 0);
  EXPECT_THAT(anchors.scales, ElementsAre(10, 10, 5, 5));
  EXPECT_EQ(anchors.background_classes, 1);
  graph.metadata.begin()->second.resize(12);
  EXPECT_ERROR(stored_anchors(graph), "damaged");
}

class ExportCommand : public testing::Test {
 protected:
  ExportCommand() {
    GraphBuilder b;
    const ValueId inner = b.name(
        b.node("Conv", {b.input("image", {1, 3, kFreeSide, kFreeSide}), b.weights({3, 3, 1, 1})}), "inner");
    b.output(b.node("Sigmoid", {inner}), "maps; or so");
    b.output(b.node("GlobalLpPool", {inner}), "foreign");
    b.graph().values[b.graph().outputs[0]].type.shape = {1, 3, kFreeSide, kFreeSide};
    write_onnx(model_, b.graph());
    write_file_atomically(
        model_ + ".modelinfo",
        "[modelinfo]\nfamily=heatmaps\njoints=a,b,c\nbones=a-c\nactivation=sigmoid\nmin-score=0.125\n"
        "labels=one,two\n[image]\nmean=1,2,3\nstd=50,60,70\nchannel-order=bgr\nfit=crop\nfill=9\n"
        "filter=area\n[maps; or so]\nid=heatmaps\n");
  }

  static Process::Outcome run(Words words) {
    words.insert(words.begin(), {SINEW_TOOL, "export"});
    return Process(Launch{words}).outcome();
  }

  std::shared_ptr<const ModelDescription> describe_export(Words words) const {
    words.insert(words.end(), {"-o", cut_});
    const Process::Outcome outcome = run(words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return describe(*load_model(cut_));
  }

  ScratchFolder folder_;
  const std::string model_ = folder_ / "model.onnx";
  const std::string cut_ = folder_ / "new folder/the cut.onnx";
};

void expect_same_input(const ImageInput& cut, const ImageInput& whole) {
  const auto choices = [](const ImageInput& image) {
    const Sampling& sampling = image.sampling;
    return std::tuple(image.name, image.dtype, image.channels_first, image.fit, image.placement,
                      sampling.filter, sampling.border, sampling.fill_level, sampling.order);
  };
  EXPECT_EQ(choices(cut), choices(whole));
  EXPECT_THAT(cut.sampling.mean, testing::Pointwise(testing::FloatNear(1e-4f), whole.sampling.mean));
  EXPECT_THAT(cut.sampling.std, testing::Pointwise(testing::FloatNear(1e-4f), whole.sampling.std));
}

TEST_F(ExportCommand, SaysAllThatWasKnownOfTheModel) {
  const auto whole = describe(*load_model(model_));
  const auto cut = describe_export({model_, "--poses", "--input-size=64x32"});
  expect_same_input(cut->image_inputs.at(0), whole->image_inputs.at(0));
  EXPECT_EQ(cut->image_inputs[0].fixed_size, (Size{64, 32}));
  EXPECT_EQ(cut->recipe, whole->recipe);
  EXPECT_THAT(cut->default_outputs, ElementsAre("maps; or so"));
  EXPECT_THAT(cut->skeleton->joints, ElementsAre("a", "b", "c"));
  EXPECT_EQ(cut->skeleton->bones.at(0).to, 2);
  EXPECT_TRUE(cut->settings.logits);
  EXPECT_EQ(cut->settings.min_score, 0.125f);
  EXPECT_THAT(cut->labels, ElementsAre("one", "two"));
}

TEST_F(ExportCommand, SaysWhenACutGivesNoPosesOrIsNotRewritten) {
  EXPECT_THAT(run({model_, "--outputs=inner", "-o", cut_}).err,
              HasSubstr("gives no poses, which need maps; or so"));
  EXPECT_THAT(describe(*load_model(cut_))->why_not_pose, HasSubstr("family=none"));
  EXPECT_THAT(run({model_, "--outputs=foreign", "-o", cut_}).err, HasSubstr("as the file has them"));
  const auto cut = load_model(cut_);
  EXPECT_EQ(cut->find("maps; or so"), kAbsent);
  EXPECT_EQ(cut->values[cut->inputs.at(0)].type.shape, (Shape{1, 3, 256, 256}));
}

TEST_F(ExportCommand, ReplacesOnlyItsOwnResults) {
  const std::string original = text_in(model_);
  EXPECT_THAT(run({model_}).err, HasSubstr("-o CUT.onnx"));
  EXPECT_THAT(run({model_, "-o", folder_.path()}).err, HasSubstr("the name of a file"));
  EXPECT_THAT(run({model_, "-o", model_}).err, HasSubstr("is the model itself"));
  EXPECT_THAT(run({model_, "--outputs=absent", "-o", cut_}).err, HasSubstr("no tensor named 'absent'"));
  EXPECT_FALSE(std::filesystem::exists(cut_));
  describe_export({model_});
  describe_export({model_, "--poses"});
  EXPECT_THAT(run({cut_, "-o", model_}).err, HasSubstr("not an earlier result"));
  write_file_atomically(cut_ + ".modelinfo", "[modelinfo]\nversion=1.0\n");
  EXPECT_THAT(run({model_, "-o", cut_}).err, HasSubstr(".modelinfo is not an earlier result"));
  EXPECT_EQ(text_in(model_), original);
  EXPECT_EQ(describe_export({model_, "--force"})->family, "heatmaps");
}

TEST_F(ExportCommand, KeepsWhatWasEditedOrWrittenBesideIt) {
  for (const char* ending : {".labels", ".modelinfo"}) {
    describe_export({model_, "--force"});
    const std::string edited = text_in(cut_ + ending) + "# mine\n";
    write_file_atomically(cut_ + ending, edited);
    EXPECT_THAT(run({model_, "-o", cut_}).err, HasSubstr("not an earlier result"));
    EXPECT_EQ(text_in(cut_ + ending), edited);
  }
  const std::string unlabelled = folder_ / "unlabelled.onnx";
  write_file_atomically(unlabelled, text_in(model_));
  describe_export({unlabelled, "--outputs=inner", "--input-size=8x8", "--force"});
  EXPECT_THAT(run({model_, "-o", cut_}).err, HasSubstr(".labels is not an earlier result"));
}

TEST_F(ExportCommand, KeepsTheFamiliesOfRealModels) {
  SKIP_WITHOUT_DATA();
  for (const char* name :
       {"models/posenet_mobilenet_v1_075_353_481_quant_decoder.tflite", "models/pose_detection.tflite",
        "modern/rtmdet-nano-person.onnx", "modern/yolo11n-pose_full_integer_quant.tflite"}) {
    SCOPED_TRACE(name);
    const auto whole = describe(*load_model(data_path(name)));
    const auto cut = describe_export({data_path(name)});
    expect_same_input(cut->image_inputs.at(0), whole->image_inputs.at(0));
    EXPECT_EQ(cut->recipe, whole->recipe);
    EXPECT_EQ(cut->pose_tensors, whole->pose_tensors);
    EXPECT_EQ(cut->skeleton->joints, whole->skeleton->joints);
    EXPECT_EQ(cut->settings.dequantization.size(), whole->settings.dequantization.size());
  }
}

TEST_F(ExportCommand, LeavesOutAMaskAndTakesNothingElseForOne) {
  SKIP_WITHOUT_DATA();
  const std::string blazepose = data_path("models/pose_landmark_lite.tflite");
  EXPECT_THAT(describe_export({blazepose})->mask_tensors, ElementsAre("Identity_2"));
  EXPECT_EQ(describe_export({blazepose, "--outputs=Identity,Identity_1,Identity_4"})->family,
            "blazepose-coarse");
  const std::string bodypix = data_path("models/bodypix_mobilenet_v1_050_stride16.onnx");
  const auto cut = describe_export({bodypix, "--poses", "--outputs=part_heatmaps"});
  EXPECT_EQ(cut->role, Role::WholePicture);
  EXPECT_THAT(cut->mask_tensors, IsEmpty());
}

}  // namespace
}  // namespace sinew::test
