#include <algorithm>
#include <cmath>

#include "core/model/load.h"
#include "core/model/npy.h"
#include "tests/backends/configurations.h"
#include "tests/backends/support/guarded_run.h"
#include "tests/support/data.h"
#include "tests/support/graph_builder.h"

namespace sinew::test {
namespace {

const std::vector<std::string> kModels{
    "posenet_mobilenet_075.onnx",    "bodypix_mobilenet_v1_050_stride16.onnx",
    "movenet_lightning_fp16.tflite", "movenet_multipose_fp16.tflite",
    "pose_detection.tflite",         "pose_landmark_lite.tflite",
    "pose_landmark_full.tflite",     "cpm_model.tflite"};

std::string stem_of(const std::string& file) { return file.substr(0, file.rfind('.')); }

/// MoveNet picks cells by arg-max, which is chance where nothing stands out. So joints and people that
/// score little in `expected` are blanked in both. A person is 17 of (y, x, score), then maybe a box and a
/// score.
void blank_unsure_joints(const Tensor& actual, const Tensor& expected) {
  constexpr float kSure = 0.3f;
  constexpr int64_t kJointNumbers = 17 * 3;
  const int64_t length = expected.shape().back() == 3 ? kJointNumbers : expected.shape().back();
  const auto blank = [&](int64_t first, int64_t count) {
    for (const Tensor& tensor : {actual, expected}) std::fill_n(tensor.data<float>() + first, count, 0.0f);
  };
  const std::span<float> numbers = expected.values<float>();
  for (int64_t person = 0; person < expected.count(); person += length) {
    if (length > kJointNumbers && numbers[person + length - 1] <= kSure) blank(person, length);
    for (int64_t joint = person; joint < person + kJointNumbers; joint += 3) {
      if (numbers[joint + 2] <= kSure) blank(joint, 3);
    }
  }
  EXPECT_GT(*std::max_element(numbers.begin(), numbers.end()), kSure) << "nothing is left to compare";
}

class Golden : public testing::TestWithParam<std::tuple<Configuration, std::string>> {};

TEST_P(Golden, OutputsMatchTheirPublishersRuntime) {
  SKIP_WITHOUT_DATA();
  const auto& [configuration, file] = GetParam();
  Backend& backend = configuration.backend();
  const double tolerance = backend.info().precision == Precision::Fp16 ? 3e-2 : 1e-3;
  const std::string folder = data_path("golden/" + stem_of(file) + "/");
  const auto model = load_model(data_path("models/" + file));
  GuardedRun run(backend, *model, {{needed_inputs(*model, {}).at(0), read_npy(folder + "input.npy")}});

  const std::vector<Tensor> outputs = run.run();
  std::vector<std::string> names = run.output_names();
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::replace(names[i].begin(), names[i].end(), '/', '_');
    const Tensor expected = read_npy(folder + names[i] + ".npy");
    ASSERT_EQ(outputs[i].type(), expected.type()) << names[i];
    if (file.starts_with("movenet")) blank_unsure_joints(outputs[i], expected);
    EXPECT_LE(relative_error(outputs[i], expected), tolerance) << names[i];
  }
}

class Quantised : public testing::TestWithParam<Configuration> {};

TEST_P(Quantised, MoveNetFindsTheJointsOfItsFloatOriginal) {
  SKIP_WITHOUT_DATA();
  const std::string folder = data_path("golden/movenet_lightning_fp16/");
  const auto model = load_model(data_path("models/movenet_single_pose_lightning_ptq.tflite"));
  GuardedRun run(GetParam().backend(), *model,
                 {{needed_inputs(*model, {}).at(0), read_npy(folder + "input.npy")}});
  const Tensor actual = run.run().front(), expected = read_npy(folder + "Identity.npy");

  // The publisher's own tolerance.
  constexpr float kSure = 0.4f, kDistance = 0.04f;
  int compared = 0;
  for (int at = 0; at < expected.count(); at += 3) {
    if (std::min(expected.number(at + 2), actual.number(at + 2)) < kSure) continue;
    ++compared;
    EXPECT_NEAR(actual.number(at), expected.number(at), kDistance);
    EXPECT_NEAR(actual.number(at + 1), expected.number(at + 1), kDistance);
  }
  EXPECT_GE(compared, 8);
}

INSTANTIATE_TEST_SUITE_P(, Golden,
                         testing::Combine(testing::ValuesIn(running_models()), testing::ValuesIn(kModels)),
                         [](const auto& test) {
                           return std::get<0>(test.param).name + "_" + stem_of(std::get<1>(test.param));
                         });
INSTANTIATE_TEST_SUITE_P(, Quantised, testing::ValuesIn(running_models()), testing::PrintToStringParamName());

}  // namespace
}  // namespace sinew::test
