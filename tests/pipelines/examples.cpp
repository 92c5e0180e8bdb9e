#include "tests/pipelines/examples.h"

#include <filesystem>

#include "tests/support/pipeline.h"

namespace sinew::test {

RtspServer::RtspServer(const std::string& source, const std::string& port, int width)
    : Process(concat(kPython, SINEW_SOURCE_FOLDER "/tests/pipelines/rtsp_server.py ", port, " ", source, " ",
                     width)) {
  g_setenv("GIO_USE_PROXY_RESOLVER", "dummy", true);
}

std::string free_port() {
  return output_of(
      R"(/usr/bin/python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1], end="")')");
}

std::string tcp_client(const std::string& port) {
  return concat("until gst-launch-1.0 -q tcpclientsrc host=127.0.0.1 port=", port,
                " ! fdsink 2>/dev/null; do :; done");
}

void RealVideoTest::SetUp() {
  SKIP_WITHOUT_DATA();
  static const ScratchFolder made_once;
  const std::string clip = made_once / "clip.mp4";
  if (!std::filesystem::exists(clip)) {
    // The source has five frames a second, and is played faster.
    Pipeline pipeline(concat(
        "filesrc location=", squats_,
        " ! decodebin ! videoscale ! video/x-raw,width=1280,height=720,pixel-aspect-ratio=1/1"
        " ! capssetter caps=video/x-raw,framerate=30/1"
        " ! x264enc name=encoder speed-preset=ultrafast ! mp4mux trak-timescale=30 ! filesink location=",
        clip));
    pipeline.watch("encoder", [](GstBuffer* frame) {
      frame->pts /= 6;
      frame->duration /= 6;
    });
    pipeline.run_or_throw();
  }
  std::filesystem::copy_file(clip, folder_ / "clip.mp4");
}

std::string RealVideoTest::here(const std::string& command) const {
  return concat("cd ", folder_.path(), "; export SINEW_MODEL_PATH=", data_path("modern"), ":",
                data_path("models"), ":$PWD PATH=" SINEW_BUILD_FOLDER "/tools:$PATH; ", command);
}

void RealVideoTest::expect_people(const std::string& lines) {
  EXPECT_EQ(matches_of(R"((\{"pts": ).*\}$)", lines).size(), kFrames);
  EXPECT_GE(matches_of(R"(("keypoints").*$)", lines).size(), kFrames * 9 / 10);
}

size_t RealVideoTest::frames_in(const std::string& video) const {
  Pipeline pipeline(
      concat("filesrc location=", folder_ / video, " ! decodebin ! video/x-raw ! fakesink name=sink"));
  size_t frames = 0;
  pipeline.watch("sink", [&](GstBuffer*) { ++frames; });
  pipeline.run_or_throw();
  return frames;
}

}  // namespace sinew::test
