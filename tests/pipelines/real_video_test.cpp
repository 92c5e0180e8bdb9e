// The scripts and applications in pipelines/, on real video with real models.

#include "tests/pipelines/examples.h"
#include "tests/support/optional.h"

namespace sinew::test {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string kScripts = SINEW_SOURCE_FOLDER "/pipelines/";
/// Two seconds of the video that the live tests play.
constexpr size_t kLiveFrames = 10;

using RealVideo = RealVideoTest;

TEST_F(RealVideo, CameraScriptsGiveEveryFrameItsPeople) {
  for (const auto& [script, after_camera] :
       {std::pair{"usb-camera.sh", " ! video/x-raw,format=YUY2 ! identity"},
        {"usb-camera-mjpeg.sh", " ! jpegenc"},
        {"jetson.sh backend=cpu", ""},
        {"kiosk.sh", ""}}) {
    SCOPED_TRACE(script);
    expect_people(output_of(
        here(concat("PATIENCE=100 SOURCE='", kCamera, after_camera, "' ", kJsonSink, kScripts, script))));
  }
}

TEST_F(RealVideo, TheRaspberryPiScriptSeesThePersonInTheFramesThatItKeeps) {
  EXPECT_THAT(output_of(here(concat("SOURCE='", kCamera, "' ", kJsonSink, kScripts, "raspberry-pi.sh"))),
              HasSubstr("keypoints"));
}

TEST_F(RealVideo, FileToFileWritesEveryFrameAndItsPoses) {
  output_of(here("INPUT=clip.mp4 " + kScripts + "file-to-file.sh"));
  expect_people(text_in(folder_ / "poses.jsonl"));
  EXPECT_EQ(frames_in("poses.mp4"), kFrames);
}

TEST_F(RealVideo, TheCudaScriptWritesEveryFrameWithSoftwareCodecs) {
  output_of(here("INPUT=clip.mp4 DECODER=avdec_h264 ENCODER='x264enc speed-preset=veryfast' " + kScripts +
                 "cuda.sh backend=cpu"));
  EXPECT_EQ(frames_in("poses.mp4"), kFrames);
}

TEST_F(RealVideo, TheVulkanScriptGivesEveryFrameItsPeople) {
  skip_without_element("vulkanupload");
  const char* like_a_window = "SINK='video/x-raw(ANY),format=RGBA ! posejson ! fdsink' ";
  expect_people(output_of(here(concat("INPUT=clip.mp4 ", like_a_window, kScripts, "vulkan.sh backend=cpu"))));
}

TEST_F(RealVideo, PosesReachATcpClient) {
  const std::string port = free_port();
  const Process server(here(concat("PORT=", port, " SOURCE='filesrc location=", squats_,
                                   " ! qtdemux ! identity sync=true' ", kScripts, "poses-over-tcp.sh")));
  Process client(tcp_client(port));
  EXPECT_EQ(client.await(R"("height": (\d+).*"keypoints")", kLiveFrames), "1280");
}

TEST_F(RealVideo, TheRtspExamplesSeeThePerson) {
  RtspServer server(squats_);
  Process script(here(concat("URL=", server.url(), " ", kJsonSink, kScripts, "rtsp.sh")));
  EXPECT_EQ(script.await(R"("height": (\d+).*"keypoints")", kLiveFrames), "1280");
  Process cameras(here(concat(kPython, kScripts, "rtsp_cameras.py --patience=100 ", server.url())));
  EXPECT_EQ(cameras.await(R"(^camera 1: ([1-9]\d*) in view)"), "1");
}

TEST_F(RealVideo, TheApplicationSeesAHandRaisedWithTheDefaultModel) {
  // The man on the roof waves in the first second.
  const std::string source = concat("'filesrc location=", data_path("videos/sports2d_demo.mp4"),
                                    " ! decodebin ! video/x-raw ! identity eos-after=", kFrames, "'");
  EXPECT_THAT(output_of(here(concat(SINEW_RAISED_HANDS " auto ", source, " fakesink"))),
              HasSubstr("person 1 raised a hand"));
}

TEST_F(RealVideo, TheRenderLoopFollowsThePerson) {
  output_of(here(concat("gst-launch-1.0 -q ", kCamera,
                        " ! video/x-raw,format=RGBA,width=640,height=360 ! filesink location=clip.rgba")));
  const std::string said =
      output_of(here(SINEW_BUILD_FOLDER "/tests/engine/render-loop blazepose-lite clip.rgba 640 360 2 0"));
  EXPECT_THAT(said, HasSubstr("person 1: nose at"));
}

TEST_F(RealVideo, TheSquatCounterFindsThreeAtTheirBottoms) {
  const std::string said = output_of(here(concat(kPython, kScripts, "squat_counter.py ", squats_)));
  std::vector<double> frames;
  for (const std::string& seconds : matches_of(R"( at ([\d.]+) s)", said))
    frames.push_back(std::stod(seconds) * 5);
  EXPECT_THAT(frames, ElementsAre(DoubleNear(10, 2.1), DoubleNear(34, 2.1), DoubleNear(59, 2.1)));
  EXPECT_THAT(said, HasSubstr("3 squats"));
}

}  // namespace
}  // namespace sinew::test
