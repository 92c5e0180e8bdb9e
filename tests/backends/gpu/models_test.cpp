// What the shared layer makes of whole models.

#include <numeric>

#include "backends/gpu/lowered_plan.h"
#include "core/model/load.h"
#include "core/model/npy.h"
#include "core/pose/decoder.h"
#include "tests/backends/gpu/devices.h"
#include "tests/backends/gpu/networks.h"
#include "tests/backends/support/guarded_run.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

gpu::LoweredPlan lower_file(const std::string& file) {
  const auto model = load_model(data_path("models/" + file));
  return gpu::lower(compile(*model, {describe(*model)->default_outputs}), Precision::Fp16);
}

TEST(GpuLowering, KeepsFloatOperatorsOnTheDevice) {
  // Their weights are computed, their filter is cubic, or they rank, compare or gather by computed indices.
  const std::vector<std::string> with_tails{
      "conv_computed_weights", "resize_cubic", "arg_", "gathered_", "mask", "integers"};
  for (const OperatorCase& row : operator_cases()) {
    const bool has_tail =
        std::ranges::any_of(with_tails, [&](const auto& start) { return row.name.starts_with(start); });
    if (!has_tail) {
      EXPECT_FALSE(gpu::lower(compile(row.example().graph(), {}), Precision::Fp32).tail) << row.name;
    }
  }
}

TEST(GpuLowering, RefusesToLeaveTheBodyToTheCpu) {
  Example e;
  const ValueId x = e.name(e.node("Atan", {e.in({1, 64, 64, 32})}), "angles");
  e.output(e.node("Conv", {x, e.weights({32, 3, 3, 32})}), "out");
  EXPECT_ERROR(gpu::lower(compile(e.graph(), {}), Precision::Fp32), "the GPU cannot run Atan 'angles'");
}

TEST(GpuLowering, RefusesATensorWhoseLanesAnIntCannotCount) {
  Example e;
  e.output(e.node("Neg", {e.input("x", {1 << 15, (1 << 13) + 1, 1})}), "out");
  EXPECT_ERROR(gpu::lower(compile(e.graph(), {}), Precision::Fp32), "too large for a GPU");
}

TEST(GpuLowering, LeavesOnlyDecodingToTheCpu) {
  SKIP_WITHOUT_DATA();
  for (const char* file : {"pose_detection.tflite", "pose_landmark_full.tflite", "cpm_model.tflite",
                           "posenet_mobilenet_v1_075_353_481_quant_decoder.tflite"}) {
    EXPECT_FALSE(lower_file(file).tail) << file;
  }
  for (const char* file : {"movenet_lightning_fp16.tflite", "movenet_multipose_fp16.tflite",
                           "movenet_single_pose_lightning_ptq.tflite"}) {
    const auto tail = lower_file(file).tail;
    ASSERT_TRUE(tail) << file;
    EXPECT_EQ(std::ranges::count(tail->graph.nodes, "Conv", &Node::op), 0) << file;
  }
}

TEST(GpuLowering, FusesTheDefaultModelsStages) {
  SKIP_WITHOUT_DATA();
  // Without fusion they take 106 and 197 dispatches, with the import and the export. A third must go.
  for (const auto& [file, side, most] : {std::tuple{"rtmpose-s-halpe26.onnx", Size{192, 256}, 70u},
                                         {"rtmdet-nano-person.onnx", Size{320, 320}, 131u}}) {
    const auto model = load_model(data_path(concat("modern/", file)));
    const Plan plan =
        compile(*model, {describe(*model)->default_outputs, {{"input", {1, 3, side.height, side.width}}}});
    EXPECT_LE(gpu::lower(plan, Precision::Fp16).steps.size() + 2, most) << file;
  }
}

TEST(GpuLowering, CopiesNothingForASplitOrAConcatenationOfWholeSlices) {
  const auto row = std::ranges::find(operator_cases(), "partial_block", &OperatorCase::name);
  std::vector<std::string> files;
  for (const gpu::Step& step : gpu::lower(compile(row->example().graph(), {}), Precision::Fp16).steps)
    files.push_back(step.file.substr(0, step.file.find('.')));
  EXPECT_THAT(files,
              testing::ElementsAre("conv", "separable", "pool", "elementwise", "reduce", "conv", "conv"));
}

class HalfPrecision : public testing::TestWithParam<std::tuple<std::string, std::string>> {};

std::vector<Detection> decode(const ModelDescription& model, const std::vector<Tensor>& tensors, Size size) {
  std::vector<Head> heads;
  for (const Tensor& tensor : tensors) heads.push_back({model.pose_tensors[heads.size()], tensor});
  std::vector<Detection> people =
      sinew::decode({model, heads, nullptr, size, model.settings.min_score, 20}).people;
  // A detector gives only these points.
  for (Detection& person : people) {
    if (!person.axis) continue;
    for (const Point& point : *person.axis)
      person.pose.keypoints.push_back({point.x, point.y, 0, person.pose.score});
  }
  return people;
}

/// From each confident keypoint to that joint of the nearest person found.
std::vector<float> distances(const std::vector<Detection>& found, const std::vector<Detection>& expected) {
  std::vector<float> all;
  for (const Detection& person : expected) {
    for (size_t joint = 0; joint < person.pose.keypoints.size(); ++joint) {
      const Keypoint& wanted = person.pose.keypoints[joint];
      if (wanted.score < 0.3f) continue;
      float& nearest = all.emplace_back(INFINITY);
      for (const Detection& other : found) {
        nearest = std::min(nearest, std::hypot(other.pose.keypoints[joint].x - wanted.x,
                                               other.pose.keypoints[joint].y - wanted.y));
      }
    }
  }
  return all;
}

TEST_P(HalfPrecision, KeepsConfidentKeypointsWithinAPixel) {
  SKIP_WITHOUT_DATA();
  const auto& [backend_name, file] = GetParam();
  const std::string folder = data_path("golden/" + file.substr(0, file.rfind('.')) + "/");
  const auto model = load_model(data_path("models/" + file));
  const auto description = describe(*model);
  const ImageInput& image = description->image_inputs.at(0);
  const Tensor input = read_npy(folder + "input.npy");
  const int height_axis = image.channels_first ? 2 : 1;
  const Size size{static_cast<int>(input.shape()[height_axis + 1]),
                  static_cast<int>(input.shape()[height_axis])};

  std::vector<Tensor> golden;
  for (std::string name : description->pose_tensors) {
    std::ranges::replace(name, '/', '_');
    golden.push_back(read_npy(folder + name + ".npy"));
  }
  const auto backend = gpu::make_backend(gpu_device(backend_name), {.precision = Precision::Fp16});
  const std::vector<Tensor> outputs =
      GuardedRun(*backend, *model, {{image.name, input}}, description->pose_tensors).run();

  const std::vector<float> errors =
      distances(decode(*description, outputs, size), decode(*description, golden, size));
  ASSERT_FALSE(errors.empty());
  const double mean = std::accumulate(errors.begin(), errors.end(), 0.0) / static_cast<double>(errors.size());
  RecordProperty("mean_pixels", concat(mean));
  EXPECT_LE(mean, 1);
  EXPECT_EQ(backend->counters().readbacks, 1u);
  if (file.starts_with("posenet")) {
    // Of 34, five depthwise layers are fused. The deeper ones would repeat too much work.
    EXPECT_LE(backend->gpu_counters().dispatches, 29u);
  }
}

// Far from the outline its logits are in the hundreds, and halves move those a lot. Only their signs are
// drawn.
TEST(MaskInHalves, CoversTheSamePixelsOnVulkan) {
  SKIP_WITHOUT_DATA();
  const std::string folder = data_path("golden/pose_landmark_full/");
  const auto model = load_model(data_path("models/pose_landmark_full.tflite"));
  const auto backend = gpu::make_backend(gpu_device("vulkan"), {.precision = Precision::Fp16});
  const Tensor actual =
      GuardedRun(*backend, *model, {{"input_1", read_npy(folder + "input.npy")}}, {"Identity_2"}).run().at(0);
  const Tensor expected = read_npy(folder + "Identity_2.npy");

  int covered = 0, differing = 0;
  for (int64_t i = 0; i < expected.count(); ++i) {
    covered += expected.number(i) > 0;
    differing += (expected.number(i) > 0) != (actual.number(i) > 0);
  }
  EXPECT_LT(differing, covered / 100);
}

/// PoCL compiles slowly, so it runs only the first model.
std::vector<std::tuple<std::string, std::string>> half_precision_runs() {
  std::vector<std::tuple<std::string, std::string>> runs;
  for (const std::string& backend : gpu_backends()) {
    for (const char* file :
         {"posenet_mobilenet_075.onnx", "bodypix_mobilenet_v1_050_stride16.onnx",
          "movenet_lightning_fp16.tflite", "movenet_multipose_fp16.tflite", "pose_detection.tflite",
          "pose_landmark_lite.tflite", "pose_landmark_full.tflite"}) {
      runs.emplace_back(backend, file);
      if (backend == "opencl") break;
    }
  }
  return runs;
}

INSTANTIATE_TEST_SUITE_P(, HalfPrecision, testing::ValuesIn(half_precision_runs()), [](const auto& test) {
  const std::string& file = std::get<1>(test.param);
  return std::get<0>(test.param) + "_" + file.substr(0, file.rfind('.'));
});

}  // namespace
}  // namespace sinew::test
