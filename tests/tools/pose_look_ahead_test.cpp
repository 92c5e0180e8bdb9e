// What the command does with a recording, because it can wait for later frames.

#include "tests/tools/pose_fixture.h"

namespace sinew::test {
namespace {

using ::testing::EndsWith;
using ::testing::IsEmpty;

constexpr int kLength = 60;

class PoseLookAhead : public PoseCommand {
 protected:
  static bool is_hidden(int frame) { return frame >= 20 && frame < 25; }

  static Markers markers_at(int frame) {
    Markers markers = usual_markers(kSize);
    for (Point& marker : markers) marker.x += 0.5f * (static_cast<float>(frame) - kLength / 2.0f);
    return markers;
  }

  /// The markers drift to the right, and a few frames are black.
  PoseLookAhead() {
    FedPipeline camera(
        concat("videoconvert ! video/x-raw,format=RGB ! matroskamux ! filesink async=false location=",
               home_ / "in.mkv"));
    camera.set_caps(marker_caps(kSize));
    camera.set_state(GST_STATE_PLAYING);
    for (int frame = 0; frame < kLength; ++frame) {
      gst::Buffer picture = marker_frame(kSize, markers_at(frame));
      if (is_hidden(frame)) gst_buffer_memset(picture.get(), 0, 0, gst_buffer_get_size(picture.get()));
      camera.feed(std::move(picture));
    }
    camera.finish();
  }

  std::vector<nlohmann::json> poses_with(const Words& words) const {
    std::vector<nlohmann::json> frames;
    for (const std::string& line : lines_of(succeed(words).out))
      frames.push_back(nlohmann::json::parse(line).at("poses"));
    EXPECT_EQ(frames.size(), kLength);
    return frames;
  }
};

TEST_F(PoseLookAhead, FillsAGapInThePosesAndInThePicture) {
  const auto frames = poses_with({"in.mkv", "-o", "out.mp4", "--poses", "-"});
  for (int frame = 0; frame < kLength; ++frame) {
    const nlohmann::json& pose = frames.at(frame).at(0);
    EXPECT_EQ(pose.contains("filled"), is_hidden(frame)) << frame;
    EXPECT_NEAR(pose.at("keypoints").at(0).at(0).get<float>(), markers_at(frame)[0].x, kPixels) << frame;
  }
  EXPECT_EQ(poses_with({"in.mkv", "--poses", "-"}), frames);

  const std::string grey = ffmpeg("-i out.mp4 -vsync passthrough -pix_fmt gray -f rawvideo -");
  const Point joint = markers_at(22)[0];
  const int pixel = (22 * kSize.height + static_cast<int>(joint.y)) * kSize.width + static_cast<int>(joint.x);
  EXPECT_GT(static_cast<uint8_t>(grey.at(pixel)), 80);

  const Words rows = lines_of(succeed({"in.mkv", "--format", "csv"}).out);
  for (int frame = 0; frame < kLength; ++frame)
    EXPECT_THAT(rows.at(1 + frame), EndsWith(is_hidden(frame) ? ",1" : ",0"));
}

TEST_F(PoseLookAhead, IsOffWithNoSmoothing) {
  const auto frames = poses_with({"in.mkv", "--no-smoothing"});
  EXPECT_THAT(frames.at(22), IsEmpty());
  for (const nlohmann::json& poses : frames) EXPECT_EQ(poses.dump().find("filled"), std::string::npos);
}

TEST_F(PoseLookAhead, MarksTheFramesThatWereNotInferred) {
  const auto frames = poses_with({"in.mkv", "--interval", "3"});
  for (int frame = 0; frame < 18; ++frame)
    EXPECT_EQ(frames.at(frame).at(0).contains("filled"), frame % 3 != 0);
}

}  // namespace
}  // namespace sinew::test
