#include "core/pose/pose_json.h"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/describe/skeletons.h"
#include "tests/support/comma_locale.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

PoseSet one_pose() {
  return {skeleton_with(17), {{7, 0.91f, {1, 2, 3.5f, 4}, {{10.25f, -20, 3, 0.5f}}}}, {}, 0ns};
}

constexpr const char* kOnePose =
    R"({"pts": 33333333, "source_pts": 0, "width": 1280, "height": 720, "skeleton": "coco-17", "poses": [{"id": 7, )"
    R"("score": 0.91, "box": [1.0, 2.0, 3.5, 4.0], "keypoints": [[10.25, -20.0, 0.5]]}]})"
    "\n";

TEST(PoseJson, IsOneLineInTheDocumentedForm) {
  EXPECT_EQ(pose_json_line({33333333ns, {1280, 720}}, one_pose()), kOnePose);
  EXPECT_EQ(pose_json_line({}, {}),
            R"({"pts": null, "source_pts": null, "width": 0, "height": 0, "skeleton": null, "poses": []})"
            "\n");
}

TEST(PoseJson, HasOptionalFieldsAndStaysValidWhateverTheyHold) {
  PoseSet set = one_pose();
  set.poses[0].world = {{NAN, -INFINITY, -3e38f}};
  const std::string name = "a \"b\"\\,\n\t\x01 é";
  const std::chrono::system_clock::time_point time(1700000000s + 42ms);
  const auto line =
      nlohmann::json::parse(pose_json_line({0ns, {}, Orientation::RotateRight, name + "\xff", time}, set));
  EXPECT_EQ(line["stream"], name + "\ufffd");
  EXPECT_EQ(line["orientation"], "rotate-90");
  EXPECT_EQ(line["time"], "2023-11-14T22:13:20.042Z");
  EXPECT_EQ(line["poses"][0]["depth"][0], 3);
  EXPECT_EQ(line["poses"][0]["world"][0][0], 0);
}

TEST(PoseJson, RoundsPixelsToTwoDecimalsAndScoresToFour) {
  PoseSet set = one_pose();
  set.poses[0].keypoints = {{551.2961f, -0.001f, 0, 0.123456f}};
  EXPECT_THAT(pose_json_line({}, set), HasSubstr(R"("keypoints": [[551.3, 0.0, 0.1235]])"));
}

TEST(PoseJson, GivesThePositionInSecondsAndMarksALostCamera) {
  EXPECT_THAT(pose_json_line({.position = 10h + 33333333ns}, {}), HasSubstr(R"("position": 36000.033333,)"));
  EXPECT_THAT(pose_json_line({.camera_lost = true}, {}), HasSubstr(R"("camera_lost": true,)"));
}

TEST(PoseJson, TakesAnyByteInAName) {
  for (int byte = 0; byte < 256; ++byte) {
    const std::string name{'a', static_cast<char>(byte), 'z'};
    const std::string text = pose_json_line({.stream = name}, {std::make_shared<Skeleton>(Skeleton{name})});
    EXPECT_EQ(text.find('\n'), text.size() - 1);
    const auto line = nlohmann::json::parse(text);
    EXPECT_EQ(line["stream"], byte < 128 ? name : "a\ufffdz");
    EXPECT_EQ(line["skeleton"], line["stream"]);
  }
}

TEST(PoseJson, HasPartsAndAnglesAndReadsBackAllThatItWrites) {
  PoseSet set{find_skeleton("blazepose-33"),
              {{7, 0.5f, {1, 2, 3, 4}, std::vector<Keypoint>(33, {1, 2, 3, 0.5f})}},
              {},
              5ns};
  Pose& pose = set.poses[0];
  pose.world.assign(33, {0.25f, 0, -1});
  pose.filled = true;
  pose.parts = {{"left_hand", part_skeleton(21), 0.75f, std::vector<Keypoint>(21, {5, 6, -7, 0.75f})}};
  pose.angles = {{"right_knee", 92.54f}, {"left_knee", 180}};
  pose.world_angles = {{"left_knee", 170}};
  const std::chrono::system_clock::time_point time(1700000000s + 42ms);
  const std::string line =
      pose_json_line({6ns, {64, 48}, Orientation::Transpose, "door", time, 1500ms, true}, set);
  EXPECT_THAT(line, HasSubstr(R"("parts": {"left_hand": {"score": 0.75, "keypoints": [[5.0, 6.0, 0.75], )"));
  EXPECT_THAT(
      line,
      HasSubstr(
          R"("angles": {"right_knee": 92.5, "left_knee": 180.0}, "world_angles": {"left_knee": 170.0})"));
  const PoseRecord read = parse_pose_json_line("\xef\xbb\xbf" + line + "\r");
  EXPECT_EQ(pose_json_line(read.frame, read.set), line);
  EXPECT_EQ(read.set.skeleton, set.skeleton);
  EXPECT_EQ(read.set.poses[0].parts[0].skeleton->name, "hand-21");
}

TEST(PoseJson, ReadsLinesWithoutThoseAndNamesWhatIsWrongWithOthers) {
  for (const std::string& line : {std::string(kOnePose), pose_json_line({}, {})}) {
    const PoseRecord read = parse_pose_json_line(line);
    EXPECT_EQ(pose_json_line(read.frame, read.set), line);
  }
  EXPECT_EQ(parse_pose_json_line(kOnePose).set.skeleton->joints.size(), 1u) << "as many as the poses have";
  const auto read_with = [](const std::string& old, const std::string& changed) {
    std::string line = kOnePose;
    parse_pose_json_line(line.replace(line.find(old), old.size(), changed));
  };
  EXPECT_ERROR(read_with("]}]}", "]}"), "not one whole JSON object");
  EXPECT_ERROR(read_with(R"("id": 7,)", ""), R"("id" is missing)");
  EXPECT_ERROR(read_with("10.25, ", ""), R"("keypoints" should be a list of 3)");
  EXPECT_ERROR(read_with("0.91", "1e300"), R"("score" should be)");
  EXPECT_ERROR(read_with("33333333", "18446744073709551615"), R"("pts" should be a whole number)");
}

TEST(PoseJson, IgnoresADecimalCommaLocale) {
  const CommaLocale locale;
  EXPECT_EQ(pose_json_line({33333333ns, {1280, 720}}, one_pose()), kOnePose);
}

}  // namespace
}  // namespace sinew::test
