#include "core/describe/model_stages.h"

#include <filesystem>

#include "tests/core/pose/models.h"
#include "tests/support/environment.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;

/// A machine with only the files that a test installs.
class Stages : public ::testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_DATA();
    setenv("SINEW_MODEL_PATH", folder_.path().c_str(), true);
    setenv("XDG_CACHE_HOME", folder_.path().c_str(), true);
  }

  void install(const std::string& file) const {
    const std::filesystem::path source = std::filesystem::absolute(data_path(file));
    std::filesystem::create_symlink(source, folder_ / source.filename());
  }

  void install_blazepose() const {
    install("models/pose_detection.tflite");
    install("models/pose_landmark_full.tflite");
  }

  void install_rtmpose() const {
    install("modern/rtmdet-nano-person.onnx");
    install("modern/rtmpose-s-halpe26.onnx");
  }

  ScratchFolder folder_;
};

TEST_F(Stages, AutoIsTheBestInstalledEntryThatGivesWhatIsWanted) {
  EXPECT_ERROR(find_stages(""), "Run: sinew fetch auto");
  install_blazepose();
  EXPECT_EQ(find_stages("").name, "blazepose-full");
  install("modern/rtmpose-s-halpe26.onnx");
  EXPECT_EQ(find_stages("auto").name, "blazepose-full") << "half of RTMPose is not enough";
  EXPECT_THAT(find_stages("auto", {.finder = false}).paths, ElementsAre(EndsWith("rtmpose-s-halpe26.onnx")));
  install("modern/rtmdet-nano-person.onnx");
  EXPECT_EQ(find_stages("auto").name, "rtmpose-s");
  EXPECT_EQ(find_stages("auto", {.masks = true}).name, "blazepose-full");
}

TEST_F(Stages, MasksAskForAModelThatHasThem) {
  install_rtmpose();
  EXPECT_ERROR(find_stages("", {.masks = true}), "Run: sinew fetch blazepose-full");
}

TEST_F(Stages, APairIsOfFilesBundlesOrCatalogNamesInEitherOrder) {
  install_blazepose();
  install_rtmpose();
  const std::string multipose = data_path("models/movenet_multipose_fp16.tflite");
  const std::string bundle = data_path("modern/pose_landmarker_lite.task");
  const auto rtmpose = EndsWith("rtmpose-s-halpe26.onnx");
  EXPECT_THAT(find_stages(multipose + ", rtmpose-s").paths, ElementsAre(multipose, rtmpose));
  EXPECT_THAT(find_stages("rtmpose-s-halpe26.onnx," + multipose).paths, ElementsAre(multipose, rtmpose));
  EXPECT_THAT(find_stages("blazepose-full,rtmpose-s").paths,
              ElementsAre(EndsWith("pose_detection.tflite"), rtmpose));
  EXPECT_THAT(find_stages("rtmdet-nano," + bundle).paths,
              ElementsAre(EndsWith("rtmdet-nano-person.onnx"), EndsWith("pose_landmarks_detector.tflite")));
  EXPECT_THAT(find_stages("rtmdet-nano,rtmpose-s", {.finder = false}).paths, ElementsAre(rtmpose));
}

TEST_F(Stages, WhatCannotGivePosesIsRefusedWithTheCure) {
  install_rtmpose();
  EXPECT_ERROR(find_stages("rtmdet-nano"), "as in rtmdet-nano,rtmpose-s");
  EXPECT_ERROR(find_stages(data_path("modern/yolox_nano.onnx")), "only finds people");
  EXPECT_ERROR(find_stages("rtmdet-nano,rtmdet-nano"), "is not one person detector and one model");
  EXPECT_ERROR(find_stages("rtmdet-nano,rtmpos"), "'rtmpos' is neither a file nor one of the catalog's");
  EXPECT_ERROR(find_stages("rtmdet-nano,rtmpose-m"), "Run: sinew fetch rtmpose-m");
}

TEST_F(Stages, ANameStandsForOneFile) {
  install_rtmpose();
  EXPECT_THAT(find_model("rtmpose-s"), EndsWith("rtmpose-s-halpe26.onnx"));
  EXPECT_THAT(find_model("rtmdet-nano"), EndsWith("rtmdet-nano-person.onnx"));
  EXPECT_EQ(find_model("bundle.task/inner.tflite"), "bundle.task/inner.tflite");
}

}  // namespace
}  // namespace sinew::test
