// Frames in GL memory, on llvmpipe.

#include "tests/gst-plugins/marker_fixture.h"
#include "tests/gst-plugins/memory/screen.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::IsEmpty;

constexpr const char* kUpload = "glupload ! video/x-raw(memory:GLMemory) ! ";
constexpr const char* kDownload = "video/x-raw(memory:GLMemory) ! gldownload ! video/x-raw ! ";

class Gl : public MarkerTest {
 protected:
  /// Rows of this width end in the middle of a word, and the chroma's are not half as wide.
  static constexpr Size kOddSize{157, 119};
  static constexpr int kFrames = 3;

  struct Outcome {
    std::vector<PoseSet> poses;
    std::string picture;
    double copies = 0;
    double downloads = 0;
  };

  /// Over GLX, GStreamer makes no context for OpenGL ES.
  Gl() {
    g_setenv("GST_GL_WINDOW", "x11", true);
    g_setenv("GST_GL_PLATFORM", "egl", true);
  }
  ~Gl() override { g_unsetenv("GST_GL_API"); }

  Outcome draw(const std::string& format, const std::string& upload, const std::string& download,
               const std::string& backend = "cpu") const {
    FedPipeline pipeline(concat("videoconvert ! video/x-raw,format=", format, " ! ", upload,
                                chain("", "precision=fp32 backend=" + backend),
                                "poseoverlay name=overlay line-width=3 draw-box=true ! ", download,
                                "videoconvert ! video/x-raw,format=AYUV ! ", kSink));
    Outcome outcome;
    const auto& poses = pipeline.collect_poses("overlay");
    pipeline.watch("sink", [&](GstBuffer* frame) { outcome.picture = bytes_of(frame); });
    pipeline.feed_markers(kOddSize, kFrames);
    pipeline.finish();
    EXPECT_THAT(pipeline.errors(), IsEmpty());
    outcome.poses = poses;
    outcome.copies = pipeline.stat("infer", "copies");
    outcome.downloads = pipeline.stat("infer", "downloads");
    return outcome;
  }

  static void expect_the_cpus(const Outcome& on_gl, const Outcome& on_cpu) {
    ASSERT_EQ(on_gl.poses.size(), kFrames);
    EXPECT_LT(largest_shift(on_gl.poses.back(), on_cpu.poses.back()), 0.1);
    EXPECT_LE(largest_difference(on_gl.picture, on_cpu.picture), 4);
  }

  const Screen screen_;
};

TEST_F(Gl, FramesAreReadAndDrawnOnWithoutADownload) {
  for (const auto& [api, format] : {std::pair{"opengl3", "RGBA"},
                                    {"opengl3", "NV12"},
                                    {"opengl3", "YV12"},
                                    {"gles2", "BGRx"},
                                    {"gles2", "I420"}}) {
    SCOPED_TRACE(concat(api, " ", format));
    g_setenv("GST_GL_API", api, true);
    const Outcome on_gl = draw(format, kUpload, kDownload);
    expect_the_cpus(on_gl, draw(format, "", ""));
    EXPECT_EQ(on_gl.downloads, 0);
    // One to draw on, and one to read three planes.
    EXPECT_EQ(on_gl.copies, kFrames * (GST_VIDEO_FORMAT_INFO_N_PLANES(gst_video_format_get_info(
                                           gst_video_format_from_string(format))) > 2
                                           ? 2
                                           : 1));
  }
}

TEST_F(Gl, FramesCanFeedAGpuBackEnd) {
  const Outcome on_gl = draw("RGBA", kUpload, kDownload, "vulkan");
  expect_the_cpus(on_gl, draw("RGBA", "", ""));
  EXPECT_EQ(on_gl.downloads, 0);
}

TEST_F(Gl, ATensorIsShownAsATexture) {
  constexpr Size kModelSize{64, 64};
  const auto shown = [&](const std::string& upload, const std::string& download) {
    FedPipeline pipeline(concat("videoconvert ! video/x-raw,format=RGBA ! ", upload,
                                "tensorconvert ! infer backend=cpu model=", model_, " ! tensorvideo ! ",
                                download, "video/x-raw,format=RGBA ! ", kSink));
    std::string picture;
    pipeline.watch("sink", [&](GstBuffer* frame) { picture = bytes_of(frame); });
    pipeline.feed_markers(kModelSize);
    pipeline.finish();
    return picture;
  };
  EXPECT_LE(largest_difference(shown(kUpload, "gldownload ! "), shown("", "")), 1);
}

// Mesa reads the version once, so this starts itself again as an older driver.
TEST_F(Gl, WithoutComputeShadersTheCpuMapsTheFrames) {
  if (!g_getenv("MESA_GL_VERSION_OVERRIDE")) {
    EXPECT_THAT(output_of(concat("MESA_GL_VERSION_OVERRIDE=3.3 /proc/", getpid(),
                                 "/exe --gtest_output= --gtest_filter=Gl.WithoutComputeShaders*")),
                ::testing::HasSubstr("PASSED  ] 1 test"));
    return;
  }
  g_setenv("GST_GL_API", "opengl3", true);
  const Outcome on_gl = draw("NV12", kUpload, kDownload);
  expect_the_cpus(on_gl, draw("NV12", "", ""));
  EXPECT_EQ(on_gl.downloads, 2 * kFrames);
}

TEST_F(Gl, ARealModelGivesTheCpusPoses) {
  SKIP_WITHOUT_DATA();
  const auto poses_through = [&](const char* upload, const char* download, double copies) {
    Pipeline pipeline(concat(
        "filesrc location=", data_path("expected/blazepose/pose.jpg"),
        " ! jpegdec ! videoconvert ! video/x-raw,format=RGBA ! ", upload,
        "posedetect name=detect backend=cpu model=", data_path("modern/rtmdet-nano-person.onnx"), ",",
        data_path("modern/rtmpose-s-halpe26.onnx"), " ! poseoverlay name=overlay ! ", download, kSink));
    const auto& poses = pipeline.collect_poses("overlay");
    pipeline.run_or_throw();
    EXPECT_EQ(pipeline.stat("detect", "copies"), copies);
    EXPECT_EQ(pipeline.stat("detect", "downloads") + pipeline.stat("detect", "detector-downloads"), 0);
    return poses.at(0);
  };
  const float shift = largest_shift(poses_through(kUpload, kDownload, 1), poses_through("", "", 0));
  EXPECT_LT(shift, 1);
  RecordProperty("shift", concat(shift));
}

}  // namespace
}  // namespace sinew::test
