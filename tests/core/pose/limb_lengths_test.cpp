#include "core/pose/limb_lengths.h"

#include <random>

#include "core/describe/skeletons.h"
#include "core/pose/measurements.h"
#include "tests/core/pose/models.h"

namespace sinew::test {
namespace {

constexpr size_t kShoulder = 11, kElbow = 13, kWrist = 15, kHip = 23, kKnee = 25, kAnkle = 27, kToe = 31;

float length(const Pose& pose, size_t from, size_t to) {
  const auto &a = pose.world[from], &b = pose.world[to];
  return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

float cosine_at(const Pose& pose, const std::array<size_t, 3>& joints) {
  const float a = length(pose, joints[0], joints[1]), b = length(pose, joints[1], joints[2]);
  const float c = length(pose, joints[0], joints[2]);
  return (a * a + b * b - c * c) / (2 * a * b);
}

Pose any_pose(std::mt19937& random) {
  std::uniform_real_distribution<float> metres(-0.5f, 0.5f);
  Pose pose{.keypoints = std::vector<Keypoint>(33, {.score = 0.9f})};
  for (int joint = 0; joint < 33; ++joint)
    pose.world.push_back({metres(random), metres(random), metres(random)});
  return pose;
}

TEST(LimbLengths, ChangeNoAngle) {
  std::mt19937 random(1);
  LimbLengths limbs(*find_skeleton("blazepose-33"));
  for (int frame = 0; frame < 50; ++frame) {
    const Pose seen = any_pose(random);
    limbs.learn(seen, frame_at(frame / 30.0).time);
    Pose steady = seen;
    limbs.apply(steady);
    EXPECT_EQ(steady.world == seen.world, frame == 0) << "a photo keeps the model's lengths";
    for (const std::array<size_t, 3>& joints : {std::array{kShoulder, kElbow, kWrist},
                                                {kElbow, kShoulder, kHip},
                                                {kShoulder, kHip, kKnee},
                                                {kHip, kKnee, kAnkle},
                                                {kKnee, kAnkle, kToe}})
      EXPECT_NEAR(cosine_at(steady, joints), cosine_at(seen, joints), 1e-3);
    EXPECT_NEAR(length(steady, 0, 7), length(seen, 0, 7), 1e-5) << "the face keeps its shape";
  }
}

TEST(LimbLengths, AreSteadyInAStream) {
  const auto model = describe(blazepose());
  PoseParser parser(model);
  std::vector<float> steadied;
  for (int frame = 0; frame < 150; ++frame) {
    const float thigh = 0.37f + 0.05f * std::sin(frame / 5.0f);
    const Tensor points = filled({1, 195}, 5), world = filled({1, 117});
    for (int point = 0; point < 39; ++point) points.data<float>()[5 * point + 1] = 20 + 5.0f * point;
    for (const size_t knee : {kKnee, kKnee + 1}) world.data<float>()[3 * knee + 1] = thigh;
    const FrameStamp stamp = frame_at(frame / 30.0);
    const Crop crop{.region = {{320, 320}, 640, 640}, .tensor_to_upright = Affine::scale(2.5f, 2.5f)};
    parser.update({0,
                   model,
                   stamp,
                   {256, 256},
                   {.crops = {crop}},
                   {{"points", points},
                    {"presence", filled({1, 1}, 1)},
                    {"heat", filled({1, 64, 64, 39}, -9)},
                    {"world", world}}},
                  {});
    if (frame < 40) continue;
    steadied.push_back(length(parser.poses_at(stamp, {}).poses.at(0), kHip, kKnee));
    EXPECT_NEAR(length(parser.poses_at(stamp, {}).measurements->poses.at(0), kHip, kKnee), thigh, 1e-5);
  }
  const auto [shortest, longest] = std::ranges::minmax(steadied);
  EXPECT_LT(longest - shortest, 0.002);
  EXPECT_NEAR(shortest, 0.37, 0.025);
}

}  // namespace
}  // namespace sinew::test
