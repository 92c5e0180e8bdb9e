#include <fstream>

#include "core/base/limits.h"
#include "tests/engine/support.h"

namespace sinew::test {
namespace {

/// What a pipeline that ends here would write.
std::vector<char> written_by(const ScratchFolder& folder, const std::string& chain) {
  Pipeline(concat(chain, " ! filesink location=\"", folder / "raw", "\"")).run_or_throw();
  std::ifstream file(folder / "raw", std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

class EngineTracker : public ::testing::Test {
 protected:
  void open(const SinewTrackerOptions& options = {}) {
    tracker = own(sinew_tracker_open(device.get(), model.c_str(), frame.width, frame.height, &options));
  }

  const SinewPeople& look(uint64_t results = 3) {
    return track(tracker.get(), time_ns, results,
                 [&](int64_t now) { return sinew_tracker_submit(tracker.get(), &frame, now); });
  }

  ScratchFolder folder;
  std::string model = write_marker_model(folder);
  std::vector<uint8_t> pixels = marker_pixels();
  SinewPixels frame{SINEW_PIXELS_RGBA, kFrame.width, kFrame.height, {pixels.data()}};
  int64_t time_ns = 0;
  std::shared_ptr<SinewDevice> device = cpu_device();
  std::shared_ptr<SinewTracker> tracker;
};

TEST_F(EngineTracker, FollowsSomeoneUntilTheResultIsOld) {
  open();
  EXPECT_EQ(sinew_tracker_poll(tracker.get(), 0)->count, 0u);
  const SinewPeople& seen = look();
  ASSERT_NO_FATAL_FAILURE(expect_markers(seen));
  EXPECT_STREQ(seen.joint_names[1], "green");
  EXPECT_EQ(seen.bone_count, 2u);
  EXPECT_FALSE(seen.people[0].world);
  EXPECT_GT(seen.source_time_ns, 0);
  const int id = seen.people[0].id;

  Markers moved = usual_markers(kFrame);
  for (Point& marker : moved) marker.x += 6;
  std::ranges::copy(marker_pixels(moved), pixels.begin());
  ASSERT_NO_FATAL_FAILURE(expect_markers(look(20), moved));
  EXPECT_EQ(look(1).people[0].id, id);
  EXPECT_EQ(sinew_tracker_poll(tracker.get(), time_ns + 2'000'000'000)->count, 0u);
}

TEST_F(EngineTracker, StartsAfreshWhenTimeGoesBack) {
  open();
  expect_markers(look());
  std::ranges::fill(pixels, 0);
  time_ns = -kFrameNs;
  EXPECT_EQ(look(2).count, 0u);
}

TEST_F(EngineTracker, ReadsEveryFormat) {
  std::ofstream(folder / "rgba", std::ios::binary)
      .write(reinterpret_cast<char*>(pixels.data()), std::ssize(pixels));
  constexpr int kArea = kFrame.width * kFrame.height;
  const std::array names{"RGBx", "BGRx", "RGB", "BGR", "NV12", "I420", "YUY2"};
  for (size_t format = 0; format < names.size(); ++format) {
    SCOPED_TRACE(names[format]);
    const std::vector<char> raw = written_by(
        folder,
        concat("filesrc location=\"", folder / "rgba", "\" ! rawvideoparse format=rgbx width=", kFrame.width,
               " height=", kFrame.height, " ! videoconvert ! video/x-raw,format=", names[format]));
    frame = {static_cast<SinewPixelFormat>(format),
             kFrame.width,
             kFrame.height,
             {&raw.at(0), &raw.at(kArea), &raw.at(kArea * 5 / 4)}};
    open();
    expect_markers(look());
  }
}

TEST_F(EngineTracker, GivesStoredCoordinatesHoweverTheFrameLies) {
  open({.rotation = SINEW_ROTATE_RIGHT, .mirrored = true});
  frame.strides[0] = 4 * frame.width;
  frame.width -= 16;
  expect_markers(look());
}

TEST_F(EngineTracker, SaysWhatIsWrong) {
  EXPECT_ERROR(open({.min_score = 2}), "min_score is 2");
  EXPECT_ERROR(open({.max_people = kMaxPeople + 1}), concat("the most is ", kMaxPeople));
  EXPECT_REFUSED(sinew_tracker_open(device.get(), model.c_str(), kMaxFrameSide + 1, 9, nullptr),
                 concat("from 1 to ", kMaxFrameSide));
  EXPECT_REFUSED(sinew_tracker_open(device.get(), model.c_str(), 0, 9, nullptr), "cannot be 0x9");
  EXPECT_REFUSED(sinew_tracker_open(device.get(), write_small_model(folder).c_str(), 9, 9, nullptr),
                 "small.onnx");
  open();
  const auto submit = [&](const SinewPixels& bad) { return sinew_tracker_submit(tracker.get(), &bad, 0); };
  EXPECT_REFUSED(submit({SINEW_PIXELS_NV12, 8, 8, {pixels.data()}}), "plane 1 of the frame is NULL");
  EXPECT_REFUSED(submit({SINEW_PIXELS_RGB, 8, 8, {pixels.data()}, {23}}), "stride of 23, for rows of 24");
  EXPECT_REFUSED(submit({static_cast<SinewPixelFormat>(7), 8, 8}), "no pixel format 7");
  EXPECT_REFUSED(sinew_tracker_poll(tracker.get(), INT64_MIN), "out of range");
  expect_markers(look());
}

TEST_F(EngineTracker, RunsBothStagesOfBlazePoseAsTheElementsDo) {
  SKIP_WITHOUT_DATA();
  model = data_path("models/pose_landmark_lite.tflite");
  const std::string photo = concat("filesrc location=\"", data_path("expected/blazepose/pose.jpg"),
                                   "\" ! jpegdec ! videoconvert ! videoscale ! "
                                   "video/x-raw,format=RGBx,width=500,height=334,pixel-aspect-ratio=1/1");
  Pipeline elements(concat(photo, " ! posedetect mode=every-frame backend=cpu threads=1 model=\"", model,
                           "\" ! fakesink name=sink"));
  const auto& expected = elements.collect_poses("sink");
  elements.run_or_throw();
  const Pose& pose = expected.at(0).poses.at(0);

  const std::vector<char> raw = written_by(folder, photo);
  frame = {SINEW_PIXELS_RGBA, 500, 334, {raw.data()}};
  open();
  const SinewPeople& seen = look(4);
  ASSERT_EQ(seen.count, 1u);
  ASSERT_EQ(seen.joint_count, 33u);
  float mean = 0;
  for (size_t joint = 0; joint < seen.joint_count; ++joint) {
    const SinewJoint& found = seen.people[0].joints[joint];
    mean += std::hypot(found.x - pose.keypoints[joint].x, found.y - pose.keypoints[joint].y) / 33;
  }
  // The elements saw the photo once, and the tracker has since centred its crop on the person.
  EXPECT_LT(mean, 5);
  const float* world = seen.people[0].world;
  EXPECT_NEAR(world[3 * 15] - world[3 * 16], 1.3, 0.3) << "metres between outstretched wrists";
}

}  // namespace
}  // namespace sinew::test
