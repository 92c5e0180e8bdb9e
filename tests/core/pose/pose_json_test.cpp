#include "core/pose/pose_json.h"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/describe/skeletons.h"
#include "tests/support/comma_locale.h"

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

TEST(PoseJson, IgnoresADecimalCommaLocale) {
  const CommaLocale locale;
  EXPECT_EQ(pose_json_line({33333333ns, {1280, 720}}, one_pose()), kOnePose);
}

}  // namespace
}  // namespace sinew::test
