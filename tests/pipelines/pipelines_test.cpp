// The scripts and applications in pipelines/, with a photo of markers for a camera and JSON for a screen.

#include <csignal>

#include "core/base/file.h"
#include "tests/gst-plugins/marker_fixture.h"
#include "tests/pipelines/examples.h"
#include "tests/support/optional.h"

namespace sinew::test {
namespace {

using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

/// Where the red marker is in each line of JSON, as a share of the frame's width.
std::vector<double> red_markers_in(const std::string& lines) {
  std::vector<double> shares;
  for (const std::string& x : matches_of(R"("keypoints": ?\[\[([\d.]+),)", lines)) {
    shares.push_back(std::stod(x) / std::stod(matches_of(R"("width": ?(\d+))", lines).at(0)));
  }
  return shares;
}

class Pipelines : public MarkerTest {
 protected:
  Pipelines() {
    FedPipeline photo("videoconvert ! video/x-raw,format=I420 ! jpegenc ! filesink location=" + photo_);
    photo.feed_markers(kSize);
    photo.finish();
  }

  std::string camera(const std::string& options = "num-buffers=3") const {
    return concat("filesrc location=", photo_, " ! jpegdec ! imagefreeze ", options,
                  " ! videoscale add-borders=false ! videoconvert");
  }

  std::string script(const std::string& name) const {
    return concat(SINEW_SOURCE_FOLDER "/pipelines/", name, " model=", model_, " ");
  }

  std::string video() const {
    const std::string path = folder_ / "a video.mp4";
    Pipeline(concat(camera(), " ! x264enc ! mp4mux ! filesink location=\"", path, "\"")).run_or_throw();
    return path;
  }

  std::unique_ptr<RtspServer> rtsp_server(const std::string& port, int width = kSize.width) const {
    return std::make_unique<RtspServer>(photo_, port, width);
  }

  /// For each frame of a video, whether it differs from the photo by more than compression would make it.
  std::vector<bool> frames_drawn_on(const std::string& path) const {
    const auto greys_of = [](const std::string& source) {
      Pipeline pipeline(concat(source, " ! videoconvert ! video/x-raw,format=GRAY8 ! ", kSink));
      std::vector<std::string> frames;
      pipeline.watch("sink", [&](GstBuffer* frame) { frames.push_back(bytes_of(frame)); });
      pipeline.run_or_throw();
      return frames;
    };
    const std::string plain = greys_of(camera()).at(0);
    std::vector<bool> drawn;
    for (const std::string& frame : greys_of(concat("filesrc location=", path, " ! decodebin"))) {
      drawn.push_back(!std::equal(plain.begin(), plain.end(), frame.begin(),
                                  [](uint8_t a, uint8_t b) { return std::abs(a - b) < 50; }));
    }
    return drawn;
  }

  const std::string photo_ = folder_ / "markers.jpg";
  const double red_ = usual_markers(kSize)[0].x / kSize.width;
};

TEST_F(Pipelines, CameraScriptsFindTheMarkers) {
  struct Case {
    const char* name;
    const char* after_camera;
    const char* arguments;
    double red;
  };
  for (const auto& [name, after_camera, arguments, red] :
       {Case{"usb-camera.sh", " ! video/x-raw,format=YUY2 ! identity", "", red_},
        Case{"usb-camera-mjpeg.sh", " ! jpegenc", "", red_}, Case{"raspberry-pi.sh", "", "", red_},
        Case{"jetson.sh", "", "backend=cpu", red_}, Case{"kiosk.sh", "", "", 1 - red_}}) {
    const std::string lines =
        output_of(concat("SOURCE='", camera(), after_camera, "' ", kJsonSink, script(name), arguments));
    EXPECT_THAT(red_markers_in(lines), AllOf(Not(SizeIs(0)), Each(DoubleNear(red, 0.01)))) << name << "\n"
                                                                                           << lines;
  }
}

TEST_F(Pipelines, FileToFileWritesTheVideoAndItsPoses) {
  const std::string lines = output_of(concat("cd ", folder_.path(), "; INPUT='", video(), "' ",
                                             script("file-to-file.sh"), "; cat poses.jsonl"));
  EXPECT_THAT(red_markers_in(lines), AllOf(SizeIs(3), Each(DoubleNear(red_, 0.01))));
  EXPECT_THAT(frames_drawn_on(folder_ / "poses.mp4"), ElementsAre(true, true, true));
}

TEST_F(Pipelines, FileScriptsWriteOverNothingUnlessForcedAndNeverTheirInput) {
  const std::string input = folder_ / "poses.mp4";
  write_file_atomically(input, "the only copy");
  for (const char* name : {"file-to-file.sh", "cuda.sh"}) {
    for (const std::string& variables : {"FORCE=1 INPUT=" + input, std::string("INPUT=other.mp4")})
      EXPECT_ERROR(output_of(concat("cd ", folder_.path(), "; ", variables, " ", script(name))),
                   "overwritten");
  }
  EXPECT_EQ(text_in(input), "the only copy");
}

TEST_F(Pipelines, TheCudaScriptRunsWithSoftwareCodecs) {
  output_of(concat("cd ", folder_.path(), "; INPUT='", video(), "' DECODER=avdec_h264 ENCODER=x264enc ",
                   script("cuda.sh"), "backend=cpu"));
  EXPECT_THAT(frames_drawn_on(folder_ / "poses.mp4"), ElementsAre(true, true, true));
}

TEST_F(Pipelines, TheVulkanScriptRunsWithoutAWindow) {
  skip_without_element("vulkanupload");
  EXPECT_THAT(output_of(concat("INPUT='", video(), "' SINK=fakesink ", script("vulkan.sh"), "backend=cpu")),
              ::testing::HasSubstr("Got EOS"));
}

TEST_F(Pipelines, PosesReachOneTcpClientAfterAnother) {
  const std::string port = free_port();
  const Process server(
      concat("PORT=", port, " SOURCE='", camera("is-live=true"), "' ", script("poses-over-tcp.sh")));
  for (int client = 0; client < 2; ++client) {
    Process reader(tcp_client(port));
    reader.await("keypoints.*\n");
    EXPECT_THAT(red_markers_in(reader.output()), Each(DoubleNear(red_, 0.01)));
    EXPECT_THAT(reader.output(), ::testing::StartsWith("{"));
  }
}

TEST_F(Pipelines, TheRtspScriptFindsTheMarkers) {
  const auto server = rtsp_server("0");
  Process client(concat("URL=", server->url(), " ", kJsonSink, script("rtsp.sh")));
  client.await("keypoints.*\n");
  EXPECT_THAT(red_markers_in(client.output()), Each(DoubleNear(red_, 0.01)));
}

TEST_F(Pipelines, NoExamplePrintsACamerasPassword) {
  const auto server = rtsp_server("0");
  const std::string found = server->url("me:hunter2@");
  for (const std::string& url : {found, found + "/absent?token=hunter2",
                                 concat("rtsp://me:hunter2@127.0.0.1:", free_port(), "/refused")}) {
    const std::string source = concat("'rtspsrc protocols=tcp location=", url, "' ");
    for (const std::string& command :
         {concat("URL='", url, "' ", kJsonSink, script("rtsp.sh")),
          concat("PATIENCE=100 SOURCE=", source, kJsonSink, script("kiosk.sh")),
          concat(kPython, SINEW_SOURCE_FOLDER "/pipelines/rtsp_cameras.py --model=", model_, " '", url,
                 "'")}) {
      // In a file, fdsink would seek to the start and write over what came before it.
      Process example(command + " 2>&1 | cat");
      example.await(url == found ? "keypoints|1 in view" : "ERROR(?s:.*)debug info:\n.*\n.*\n|lost: .*\n");
      EXPECT_THAT(example.output(), Not(HasSubstr("hunter2"))) << command;
    }
  }
}

TEST_F(Pipelines, FourCamerasReconnectAndTheOthersCarryOn) {
  const auto steady = rtsp_server("0");
  auto restarted = rtsp_server("0");
  const std::string port = restarted->port();
  const std::string pair = concat(steady->url(), " ", restarted->url(), " ");
  Process cameras(concat(kPython, SINEW_SOURCE_FOLDER "/pipelines/rtsp_cameras.py --patience=100 --model=",
                         model_, " ", pair, pair));
  for (int camera = 1; camera <= 4; ++camera) cameras.await(concat("^camera ", camera, ": 1 in view"));

  restarted.reset();
  // This is an attempt while the server is down.
  for (const int camera : {2, 4}) cameras.await(concat("^camera ", camera, ": lost: Could not open"));
  restarted = rtsp_server(port, 2 * kSize.width);
  for (const int camera : {2, 4}) cameras.await(concat("^camera ", camera, ": 1 in view"), 2);
  EXPECT_THAT(matches_of("^camera [13]: (lost.*)", cameras.output()), ElementsAre());
  // On a busy machine a result can expire for a moment.
  for (const int camera : {1, 3}) {
    wait_until(
        [&] {
          return matches_of(concat("^camera ", camera, ": (.*)"), cameras.output()).back() == "1 in view";
        },
        [&] { return cameras.output(); });
  }
}

TEST_F(Pipelines, ACameraThatFreezesIsGivenUpAndFoundAgain) {
  const auto server = rtsp_server("0");
  Process cameras(concat(kPython, SINEW_SOURCE_FOLDER "/pipelines/rtsp_cameras.py --patience=3 --model=",
                         model_, " ", server->url()));
  cameras.await("1 in view");
  server->signal(SIGSTOP);
  cameras.await("1 in view\n.*lost: no frame for 3 s");
  server->signal(SIGCONT);
  cameras.await("1 in view", 2);
}

TEST_F(Pipelines, TheCommandFindsARestartedCameraAtItsNewSize) {
  auto server = rtsp_server("0");
  const std::string port = server->port();
  Process command(concat("exec " SINEW_BUILD_FOLDER
                         "/tools/sinew pose --reconnect --patience=100 --backend=cpu --poses=- --model=",
                         model_, " ", server->url()));
  command.await(concat(R"("width": )", kSize.width, R"(,.*"id": 1,)"));
  server.reset();
  command.await("Could not open.*trying again");
  server = rtsp_server(port, 2 * kSize.width);
  command.await(concat(R"("width": )", 2 * kSize.width, R"(,.*"id": [2-9],)"));
  command.signal(SIGTERM);
  EXPECT_EQ(command.status(), 0);
}

TEST_F(Pipelines, TheKioskStartsAgainAfterAFailureOrAStall) {
  for (const auto& [fault, message] :
       {std::pair{" ! identity error-after=1", "Failed after"}, {" ! valve drop=true", "Watchdog"}}) {
    Process kiosk(concat("PATIENCE=1 SOURCE='", camera("is-live=true"), fault, "' SINK=fakesink exec ",
                         script("kiosk.sh")));
    kiosk.await(concat(message, "(?s:.*)starting again(?s:.*)", message));
    kiosk.signal(SIGTERM);
    EXPECT_EQ(kiosk.status(), 0);
  }
}

TEST_F(Pipelines, TheApplicationSaysWhoRaisesAHand) {
  const auto said_with = [&](const char* joints) {
    write_file_atomically(model_ + ".modelinfo",
                          concat("[modelinfo]\nversion=1.0\nfamily=heatmaps\njoints=", joints,
                                 "\n[image]\nranges=0,1\n[heatmaps]\nid=heatmaps\n"));
    return output_of(concat(SINEW_RAISED_HANDS " ", model_, " '", camera(), "' fakesink"));
  };
  // From top to bottom.
  EXPECT_EQ(said_with("left_wrist,nose,right_wrist"), "person 1 raised a hand\n");
  EXPECT_EQ(said_with("nose,left_wrist,right_wrist"), "");
  EXPECT_ERROR(output_of(concat(SINEW_RAISED_HANDS " absent.onnx '", camera(), "' fakesink")),
               "'absent.onnx' is neither");
}

}  // namespace
}  // namespace sinew::test
