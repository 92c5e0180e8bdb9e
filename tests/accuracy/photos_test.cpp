// Real models on real photos, against their publishers' results and COCO's labels.

#include <cstdio>
#include <filesystem>
#include <fstream>

#include "core/pose/measure.h"
#include "tests/accuracy/chains.h"

namespace sinew::test {
namespace {

using ::testing::SizeIs;

/// Coral's CSV files: a row for each joint of each pose.
std::vector<Pose> read_coral_results(const std::string& name) {
  std::ifstream file(data_path("expected/" + name));
  std::vector<Pose> poses;
  for (std::string line; std::getline(file, line);) {
    size_t index = 0;
    float score = 0;
    Keypoint joint;
    if (std::sscanf(line.c_str(), "%zu,%f,%*[^,],%f,%f,%f", &index, &score, &joint.score, &joint.x,
                    &joint.y) != 5)
      continue;
    poses.resize(index + 1, {.score = score});
    poses.back().keypoints.push_back(joint);
  }
  return poses;
}

struct Photo {
  PoseSet set;
  Size size;
};

Photo look_at(const std::string& chain) {
  Pipeline pipeline(chain + kSink);
  const auto& sets = pipeline.collect_poses("sink");
  Size size;
  pipeline.watch("sink", [&](GstBuffer*) {
    GstCaps* caps = gst_pad_get_current_caps(GST_PAD(pipeline.element("sink")->sinkpads->data));
    gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &size.width, "height", G_TYPE_INT,
                      &size.height, nullptr);
    gst_caps_unref(caps);
  });
  pipeline.run_or_throw();
  return {sets.at(0), size};
}

TEST(Publishers, CoralPoseNetFindsTheCouple) {
  SKIP_WITHOUT_DATA();
  auto [set, size] =
      look_at(decoded("expected/posenet/test_couple.jpg", "jpegdec") +
              stage("posenet_mobilenet_v1_075_353_481_quant_decoder.tflite", {"fit=stretch filter=nearest"}));
  transform(set, Affine::scale(481.0f / size.width, 353.0f / size.height));
  const auto expected =
      read_coral_results("posenet/posenet_mobilenet_v1_075_353_481_quant_decoder_reference.csv");
  ASSERT_THAT(expected, SizeIs(2));
  ASSERT_THAT(set.poses, SizeIs(2));
  float worst = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_NEAR(set.poses[i].score, expected[i].score, 0.05);
    for (size_t joint = 0; joint < 17; ++joint) {
      worst = std::max(
          worst, distance(position(set.poses[i].keypoints[joint]), position(expected[i].keypoints[joint])));
    }
  }
  EXPECT_LT(report("worst error in pixels", worst), 4);
}

TEST(Publishers, CoralMoveNetFindsTheSquat) {
  SKIP_WITHOUT_DATA();
  auto [set, size] = look_at(decoded("expected/movenet/squat.bmp", "gdkpixbufdec") +
                             stage("movenet_single_pose_lightning_ptq.tflite", {"fit=stretch"}));
  transform(set, Affine::scale(1.0f / size.width, 1.0f / size.height));
  const Pose expected = read_coral_results("movenet/movenet_single_pose_lightning_ptq_reference.csv").at(0);
  ASSERT_THAT(set.poses, SizeIs(1));
  std::vector<float> errors;
  for (size_t joint = 0; joint < 17; ++joint) {
    const Keypoint& found = set.poses[0].keypoints[joint];
    if (std::min(found.score, expected.keypoints[joint].score) <= 0.4f) continue;
    errors.push_back(distance(position(found), position(expected.keypoints[joint])));
  }
  ASSERT_GE(errors.size(), 10u);
  EXPECT_LT(report("worst error as a share of the side", *std::max_element(errors.begin(), errors.end())),
            0.04);
}

TEST(Publishers, BlazePoseFindsTheWarrior) {
  SKIP_WITHOUT_DATA();
  const auto [set, size] = look_at(decoded("expected/blazepose/pose.jpg", "jpegdec") + blazepose());
  std::vector<Point> expected;
  std::ifstream file(data_path("expected/blazepose/pose_landmarks.pbtxt"));
  for (std::string word; file >> word && word != "world_landmarks";) {
    if (word == "x:") file >> expected.emplace_back().x;
    if (word == "y:") file >> expected.back().y;
  }
  ASSERT_GE(expected.size(), 33u);
  ASSERT_THAT(set.poses, SizeIs(1));
  float mean = 0;
  for (size_t joint = 0; joint < 33; ++joint) {
    const float error = distance(position(set.poses[0].keypoints[joint]),
                                 {expected[joint].x * size.width, expected[joint].y * size.height});
    EXPECT_LT(error, 30) << set.skeleton->joints[joint];
    mean += error / 33;
  }
  EXPECT_LT(report("mean error in pixels", mean), 10);
  const auto& world = set.poses[0].world;
  EXPECT_NEAR(world[15][0] - world[16][0], 1.3, 0.3) << "metres between outstretched wrists";
}

TEST(Masks, CoverTheTorsoAndNotTheSky) {
  SKIP_WITHOUT_DATA();
  const Stage masks{.parse = "masks=true"};
  for (const std::string& chain :
       {stage("bodypix_mobilenet_v1_050_stride16.onnx", masks),
        stage("pose_detection.tflite") + stage("pose_landmark_lite.tflite", masks)}) {
    const PoseSet set = poses_of(decoded("expected/blazepose/pose.jpg", "jpegdec") + chain).at(0);
    ASSERT_THAT(set.masks, SizeIs(1));
    const Mask& mask = set.masks[0];
    const auto coverage = [&](Point point) {
      const Point cell = mask.to_frame.inverse()(point);
      return mask.coverage.number(static_cast<int>(cell.y) * mask.coverage.shape()[1] +
                                  static_cast<int>(cell.x));
    };
    EXPECT_GT(coverage({490, 400}), 200) << chain;
    EXPECT_LT(coverage({350, 250}), 50) << chain;
  }
}

TEST(ModelInfo, TheDocumentedExampleMakesCpmAPoseModel) {
  SKIP_WITHOUT_DATA();
  const ScratchFolder folder;
  std::filesystem::copy(data_path("models/cpm_model.tflite"), folder.path());
  std::filesystem::copy(SINEW_EXAMPLE_MODELINFO, folder.path());
  const std::string photo = decoded("expected/movenet/squat.bmp", "gdkpixbufdec");
  const PoseSet cpm = poses_of(concat(photo, " ! tensorconvert ! infer model=\"", folder / "cpm_model.tflite",
                                      "\" ! poseparse"))
                          .at(0);
  const PoseSet peer = poses_of(photo + stage("movenet_lightning_fp16.tflite")).at(0);
  ASSERT_THAT(cpm.poses, SizeIs(1));
  EXPECT_EQ(cpm.skeleton->name, "cpm-14");
  const auto& names = peer.skeleton->joints;
  float mean = 0;
  for (size_t joint = 2; joint < 14; ++joint) {
    const size_t same = std::find(names.begin(), names.end(), cpm.skeleton->joints[joint]) - names.begin();
    mean +=
        distance(position(cpm.poses[0].keypoints[joint]), position(peer.poses.at(0).keypoints.at(same))) / 12;
  }
  EXPECT_LT(report("distance from MoveNet's joints in body sizes", mean / longer_side(peer.poses[0].box)),
            0.1);
}

}  // namespace
}  // namespace sinew::test
