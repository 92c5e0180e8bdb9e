#include <fstream>

#include "core/base/limits.h"
#include "tests/engine/support.h"
#include "tests/support/hand_models.h"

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

TEST_F(EngineTracker, GivesTheHandsInAPhoto) {
  const HandModels models(folder);
  model = models.body();
  open({.photos = true, .parts = " hands, "});
  ASSERT_EQ(sinew_tracker_submit(tracker.get(), &frame, 0), SINEW_OK);
  const SinewPeople& seen = *checked(sinew_tracker_poll(tracker.get(), 0));
  ASSERT_EQ(seen.count, 1u);
  ASSERT_EQ(seen.people[0].part_count, 1u);
  const SinewPart& hand = seen.people[0].parts[0];
  EXPECT_STREQ(hand.name, "left_hand");
  EXPECT_STREQ(hand.joint_names[hand.joint_count - 1], "pinky_tip");
  EXPECT_EQ(hand.bone_count, 21u);
  EXPECT_NEAR(hand.joints[0].x, seen.people[0].joints[1].x, 1);
  EXPECT_EQ(sinew_tracker_next_warning(tracker.get()), nullptr);
  EXPECT_ERROR(open({.parts = "feet"}), "the part 'feet'");
}

TEST_F(EngineTracker, WarnsOnceThatSomeoneIsLeftOut) {
  SKIP_WITHOUT_DATA();
  model = data_path("models/posenet_mobilenet_v1_075_353_481_quant_decoder.tflite");
  const std::vector<char> raw = written_by(
      folder,
      concat("filesrc location=", data_path("expected/posenet/test_couple.jpg"),
             " ! jpegdec ! videoconvert ! videoscale ! video/x-raw,format=RGBA,width=480,height=360"));
  frame = {SINEW_PIXELS_RGBA, 480, 360, {raw.data()}};
  open({.max_people = 1, .photos = true});
  look(2);
  EXPECT_THAT(sinew_tracker_next_warning(tracker.get()), testing::HasSubstr("max-poses, which is 1"));
  EXPECT_EQ(sinew_tracker_next_warning(tracker.get()), nullptr);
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
  EXPECT_ERROR(open({.tiles = 17}), "the most is 16");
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

TEST_F(EngineTracker, RefusesMasksOfAModelThatHasNone) { EXPECT_ERROR(open({.masks = true}), "gives none"); }

TEST_F(EngineTracker, AnAutomaticDeviceChoosesWithItsFirstModelAndKeepsItsNames) {
  device = own(sinew_device_open("auto", nullptr));
  const char* before = sinew_device_backend(device.get());
  open();
  expect_markers(look());
  EXPECT_STREQ(before, "cpu");
}

void expect_same(const SinewPeople& seen, const PoseSet& set) {
  ASSERT_EQ(seen.count, set.poses.size());
  for (size_t person = 0; person < seen.count; ++person) {
    const Pose& pose = set.poses[person];
    EXPECT_EQ(seen.people[person].id, pose.id);
    ASSERT_EQ(seen.joint_count, pose.keypoints.size());
    for (size_t joint = 0; joint < seen.joint_count; ++joint) {
      const auto [x, y, z, score] = seen.people[person].joints[joint];
      const Keypoint& expected = pose.keypoints[joint];
      EXPECT_EQ(std::tuple(x, y, z, score), std::tuple(expected.x, expected.y, expected.z, expected.score));
    }
    ASSERT_EQ(seen.people[person].world != nullptr, !pose.world.empty());
    if (!pose.world.empty()) {
      EXPECT_EQ(seen.people[person].world[3 * 15 + 1], pose.world[15][1]);
    }
  }
  ASSERT_EQ(seen.mask_count, set.masks.size());
  for (size_t index = 0; index < seen.mask_count; ++index) {
    const SinewMask& mask = seen.masks[index];
    const auto& [coverage, map] = set.masks[index];
    ASSERT_EQ(size_t{mask.width} * mask.height, coverage.bytes());
    EXPECT_TRUE(std::equal(mask.coverage, mask.coverage + coverage.bytes(), coverage.data<uint8_t>()));
    EXPECT_THAT(mask.to_frame, ::testing::ElementsAre(map.xx, map.xy, map.x0, map.yx, map.yy, map.y0));
  }
}

TEST_F(EngineTracker, GivesExactlyThePosesAndMasksOfPosedetect) {
  SKIP_WITHOUT_DATA();
  setenv("SINEW_MODEL_PATH", concat(data_path("models"), ":", data_path("modern")).c_str(), true);
  constexpr int kFrames = 6;
  constexpr int kBytes = 4 * 360 * 640;
  const std::vector<char> raw =
      written_by(folder, concat("filesrc location=\"", data_path("videos/tfjs_pose_squats.mp4"),
                                "\" ! decodebin ! identity eos-after=", kFrames,
                                " ! videoconvert ! videoscale ! "
                                "video/x-raw,format=RGBx,width=360,height=640,pixel-aspect-ratio=1/1"));
  for (const auto& [name, masks] : {std::pair("blazepose-lite", true), {"auto", false}}) {
    SCOPED_TRACE(name);
    Pipeline elements(concat("filesrc location=\"", folder / "raw", "\" blocksize=", kBytes,
                             " num-buffers=", kFrames,
                             " ! rawvideoparse format=rgbx width=360 height=640 framerate=5/1 ! posedetect "
                             "backend=cpu threads=1 tiles=2 masks=",
                             masks, " model=", name, " ! fakesink name=sink"));
    const auto& expected = elements.collect_poses("sink");
    elements.run_or_throw();
    ASSERT_EQ(expected.size(), kFrames);
    ASSERT_EQ(expected.back().poses.size(), 1u);
    ASSERT_EQ(expected.back().masks.size(), masks);

    model = name;
    frame = {SINEW_PIXELS_RGBA, 360, 640};
    open({.tiles = 2, .masks = masks, .every_frame = true});
    for (int64_t i = 0; i < kFrames; ++i) {
      frame.planes[0] = &raw.at(i * kBytes);
      ASSERT_EQ(sinew_tracker_submit(tracker.get(), &frame, i * 200'000'000), SINEW_OK);
      expect_same(*checked(sinew_tracker_poll(tracker.get(), i * 200'000'000)), expected[i]);
    }
  }
  unsetenv("SINEW_MODEL_PATH");
}

}  // namespace
}  // namespace sinew::test
