// Real finders and landmark models, run through a session on several crops as a stage runs them.

#include <semaphore>

#include "backends/registry.h"
#include "core/model/load.h"
#include "core/model/npy.h"
#include "core/ops/operator.h"
#include "core/runtime/session.h"
#include "tests/backends/configurations.h"
#include "tests/backends/gpu/devices.h"
#include "tests/support/data.h"
#include "tests/support/environment.h"
#include "tests/support/graph_builder.h"

namespace sinew::test {
namespace {

struct Model {
  std::string name;
  std::string file;
  int64_t height;
  int64_t width;
  /// What the model takes for black and for white.
  float black;
  float white;
  double tolerance = 1e-3;
};

void PrintTo(const Model& model, std::ostream* out) { *out << model.name; }

const Model kRtmDet{"rtmdet", "rtmdet-nano-person.onnx", 128, 128, -2, 2.4f};
const Model kRtmPose{"rtmpose", "rtmpose-s-halpe26.onnx", 256, 192, -2, 2.4f};

/// Software drivers are slow, so all but the default pair run only with SINEW_TEST_ALL_MODELS=1.
std::vector<Model> models() {
  std::vector<Model> list{kRtmDet, kRtmPose};
  if (number_from("SINEW_TEST_ALL_MODELS", 0) == 0) return list;
  // Each layer of an int8 model rounds, so LiteRT's own two sets of kernels differ by this much.
  constexpr double kInt8Tolerance = 23.0 / 127;
  list.insert(
      list.end(),
      {{"yolox", "yolox_nano.onnx", 416, 416, 0, 255},
       {"tinypose", "tinypose_256x192.onnx", 256, 192, -2, 2.4f},
       {"yolo11", "yolo11n-pose-320.onnx", 320, 320, 0, 1},
       {"yolo11_int8", "yolo11n-pose_full_integer_quant.tflite", 256, 256, -128, 127, kInt8Tolerance},
       {"bundled_detector", "pose_landmarker_lite.task/pose_detector.tflite", 224, 224, -1, 1},
       {"bundled_landmarks", "pose_landmarker_lite.task/pose_landmarks_detector.tflite", 256, 256, 0, 1}});
  return list;
}

/// Channels-last crops of a photo of a person, each a little tighter than the last.
Tensor crops_for(const Model& model, DType dtype, int count) {
  const Tensor photo = read_npy(data_path("golden/pose_landmark_full/input.npy"));
  const int64_t side = photo.shape()[1];
  const Tensor crops({DType::Float32, {count, model.height, model.width, 3}});
  float* to = crops.data<float>();
  for (int64_t cut = 0; cut < count * int64_t{8}; cut += 8) {
    for (int64_t pixel = 0; pixel < model.height * model.width; ++pixel) {
      const int64_t y = cut + pixel / model.width * (side - cut) / model.height;
      const int64_t x = side / 2 + (pixel % model.width - model.width / 2) * (side - cut) / model.height;
      for (int channel = 0; channel < 3; ++channel)
        *to++ = std::lerp(model.black, model.white, photo.data<float>()[(y * side + x) * 3 + channel]);
    }
  }
  return crops.as(dtype);
}

std::vector<Tensor> infer(Session& session, const Tensor& crops) {
  const Value& input = session.model().values[session.model().inputs.at(0)];
  const int count = static_cast<int>(crops.shape()[0]);
  const InputBinding one_crop{input.name, crops.part(0, count).shape(), input.type.shape[1] == 3};
  // The session's thread may still be leaving `release` when this function returns.
  static std::binary_semaphore finished(0);
  Job job{.program = session.prepare({{}, {one_crop}}), .inputs = {crops}, .items = count, .done = [](Job&) {
            finished.release();
          }};
  session.submit(job);
  finished.acquire();
  if (job.error) std::rethrow_exception(job.error);
  return job.outputs;
}

void expect_close(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected, double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_GT(expected[i].count(), 0);
    EXPECT_LE(relative_error(actual[i], expected[i]), tolerance) << "output " << i;
    testing::Test::RecordProperty(concat("error_", i), concat(relative_error(actual[i], expected[i])));
  }
}

class Crops : public testing::TestWithParam<std::tuple<Configuration, Model>> {};

TEST_P(Crops, GiveWhatTheCpuGives) {
  SKIP_WITHOUT_DATA();
  const auto& [configuration, model] = GetParam();
  const auto graph = load_model(data_path("modern/" + model.file));
  const Tensor crops = crops_for(model, graph->values[graph->inputs.at(0)].type.dtype, 2);
  Session cpu(graph, open_backend({"cpu", 1, Precision::Fp32}));
  Session session(graph, configuration.open());
  expect_close(infer(session, crops), infer(cpu, crops), model.tolerance);
}

INSTANTIATE_TEST_SUITE_P(, Crops,
                         testing::Combine(testing::ValuesIn(running_models()), testing::ValuesIn(models())),
                         [](const auto& test) {
                           return std::get<0>(test.param).name + "_" + std::get<1>(test.param).name;
                         });

/// A GPU stores halves unless it is told otherwise.
class DefaultModelsInHalves : public testing::TestWithParam<std::string> {
 protected:
  /// The GPU's results, and the CPU's.
  static std::array<std::vector<Tensor>, 2> results_of(const Model& model) {
    const auto graph = load_model(data_path("modern/" + model.file));
    const Tensor crop = crops_for(model, DType::Float32, 1);
    Session gpu(graph, gpu::make_backend(gpu_device(GetParam()), {.precision = Precision::Fp16}));
    Session cpu(graph, open_backend({"cpu", 1, Precision::Fp32}));
    return {infer(gpu, crop), infer(cpu, crop)};
  }
};

TEST_P(DefaultModelsInHalves, FindTheSameBoxWithinAPixel) {
  SKIP_WITHOUT_DATA();
  const auto [actual, expected] = results_of(kRtmDet);
  for (int side = 0; side < 4; ++side) EXPECT_NEAR(actual.at(0).number(side), expected.at(0).number(side), 1);
  EXPECT_NEAR(actual[0].number(4), expected[0].number(4), 0.01);
}

TEST_P(DefaultModelsInHalves, FindTheSameJointsWithinAPixel) {
  SKIP_WITHOUT_DATA();
  constexpr int kBinsInAPixel = 2;
  const auto [actual, expected] = results_of(kRtmPose);
  for (const size_t axis : {0, 1}) {
    const int64_t bins = expected.at(axis).shape().back();
    for (int64_t first = 0; first < expected[axis].count(); first += bins) {
      const auto peak = [&](const Tensor& all) {
        const std::span<float> joint = all.values<float>().subspan(first, bins);
        return static_cast<double>(std::ranges::max_element(joint) - joint.begin());
      };
      EXPECT_NEAR(peak(actual.at(axis)), peak(expected[axis]), kBinsInAPixel) << "joint " << first / bins;
    }
  }
}

/// PoCL compiles too slowly for a second set of kernels.
std::vector<std::string> backends_for_halves() {
  std::vector<std::string> names = gpu_backends();
  if (number_from("SINEW_TEST_ALL_MODELS", 0) == 0) std::erase(names, "opencl");
  return names;
}

INSTANTIATE_TEST_SUITE_P(, DefaultModelsInHalves, testing::ValuesIn(backends_for_halves()),
                         [](const auto& test) { return test.param; });

TEST(DefaultModels, LandmarksRunAsOneBatch) {
  SKIP_WITHOUT_DATA();
  EXPECT_TRUE(batch(compile(*load_model(data_path("modern/" + kRtmPose.file)), {}), 5));
}

/// The results of a model as it is, and saved for a fixed batch of three.
std::array<std::vector<Tensor>, 2> free_and_fixed(const Model& model, int crops) {
  const auto original = load_model(data_path("modern/" + model.file));
  const auto fixed = std::make_shared<Graph>(*original);
  fixed->values[fixed->inputs.at(0)].type.shape[0] = 3;
  Session free_batch(original, open_backend({"cpu", 1, Precision::Fp32}));
  Session fixed_batch(fixed, free_batch.backend());
  const Tensor pixels = crops_for(model, DType::Float32, crops);
  return {infer(free_batch, pixels), infer(fixed_batch, pixels)};
}

TEST(DefaultModels, LandmarksForAFixedBatchTakeAnyNumberOfCrops) {
  SKIP_WITHOUT_DATA();
  for (const int crops : {1, 4}) {
    const auto [expected, actual] = free_and_fixed(kRtmPose, crops);
    expect_close(actual, expected, 1e-5);
  }
}

TEST(DefaultModels, AFinderForAFixedBatchTakesAnyNumberOfCrops) {
  SKIP_WITHOUT_DATA();
  const auto [expected, actual] = free_and_fixed(kRtmDet, 4);
  for (int crop = 0; crop < 4; ++crop) {
    // In a batch, the model itself gives each item empty rows for the others' boxes.
    const Tensor wanted = expected.at(0).part(crop, 4);
    const Tensor found = actual.at(0).part(crop, 4);
    ASSERT_GE(found.count(), wanted.count());
    EXPECT_GT(wanted.number(4), 0.3) << "nobody was found";
    for (int64_t i = 0; i < found.count(); ++i)
      EXPECT_NEAR(found.number(i), i < wanted.count() ? wanted.number(i) : 0, 1e-3);
  }
}

}  // namespace
}  // namespace sinew::test
