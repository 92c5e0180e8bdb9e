// CUDAMemory between GStreamer's own cudaupload and cudadownload, and the kinds of memory for the CPU's
// frames.

#include "tests/gst-plugins/cuda_fixture.h"
#include "tests/support/optional.h"

namespace sinew::test {
namespace {

using stand_in::Kind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Size kFrame{162, 122};
constexpr int kFrames = 5;
const std::string kDownload = "cudadownload ! video/x-raw ! ";

std::string cuda_upload() {
  if (!GST_CHECK_VERSION(1, 22, 0)) skip_for_lack_of("CUDAMemory before GStreamer 1.22");
  return "cudaupload ! video/x-raw(memory:CUDAMemory) ! ";
}

std::string as(const std::string& format) { return "videoconvert ! video/x-raw,format=" + format + " ! "; }

/// What comes out of a pipeline that is fed marker frames.
struct Outcome {
  Outcome(const std::string& elements, int frames = kFrames) : pipeline(elements) {
    pipeline.watch("sink", [this](GstBuffer* frame) { pictures.push_back(CudaMarkerTest::bytes_of(frame)); });
    const auto& found = pipeline.collect_poses("overlay");
    pipeline.feed_markers(kFrame, frames);
    pipeline.finish();
    EXPECT_THAT(pipeline.errors(), IsEmpty());
    EXPECT_EQ(found.size(), frames);
    for (const PoseSet& poses : found) EXPECT_LT(marker_error(poses, usual_markers(kFrame)), 1.0);
  }

  FedPipeline pipeline;
  std::vector<std::string> pictures;
};

class AnyCudaPipeline : public WithAnyCuda<CudaMarkerTest> {};
class PipelineOnStandIn : public WithStandIn<CudaMarkerTest> {};

TEST_F(AnyCudaPipeline, ReadsAndDrawsOnCudaMemoryAsTheCpuWould) {
  for (const char* format : {"NV12", "I420", "P010_10LE", "Y444", "BGRx", "RGB"}) {
    SCOPED_TRACE(format);
    const Outcome expected(as(format) + drawing("cpu") + as("RGBx") + kSink, 1);
    const Outcome actual(as(format) + cuda_upload() + drawing("cuda") + kDownload + as("RGBx") + kSink);
    for (const std::string& picture : actual.pictures)
      EXPECT_LE(largest_difference(picture, expected.pictures.at(0)), 4);
    EXPECT_EQ(actual.pipeline.stat("infer", "copies") + actual.pipeline.stat("infer", "downloads"), 0);
    EXPECT_EQ(actual.pipeline.stat("infer", "readbacks"), 2 * kFrames);
  }
}

TEST_F(AnyCudaPipeline, AutoFollowsTheFramesAndTheCpuCanStillInfer) {
  EXPECT_EQ(
      Outcome(as("NV12") + cuda_upload() + drawing("auto") + kSink).pipeline.stat_text("infer", "backend"),
      "cuda");
  EXPECT_EQ(Outcome(as("NV12") + cuda_upload() + drawing("cpu") + kSink).pipeline.stat("infer", "downloads"),
            0);
}

TEST_F(AnyCudaPipeline, DrawsOnACopyBehindATee) {
  FedPipeline pipeline(as("RGBx") + cuda_upload() + "tee name=t ! " + drawing("cuda") + kDownload + kSink +
                       " t. ! queue ! " + kDownload + "fakesink name=other async=false");
  std::vector<std::string> drawn;
  std::vector<std::string> untouched;
  pipeline.watch("sink", [&](GstBuffer* frame) { drawn.push_back(bytes_of(frame)); });
  pipeline.watch("other", [&](GstBuffer* frame) { untouched.push_back(bytes_of(frame)); });
  pipeline.feed_markers(kFrame, 1);
  pipeline.finish();

  ASSERT_THAT(pipeline.errors(), IsEmpty());
  const Outcome expected(drawing("cpu") + kSink, 1);
  EXPECT_LE(largest_difference(drawn.at(0), expected.pictures.at(0)), 4);
  EXPECT_TRUE(untouched.at(0) == bytes_of(marker_frame(kFrame, usual_markers(kFrame)).get()));
  EXPECT_EQ(pipeline.stat("infer", "copies"), 1);
}

TEST_F(AnyCudaPipeline, ShowsATensorInCudaMemory) {
  const auto shown = [&](const std::string& before, const char* backend, const std::string& after) {
    FedPipeline pipeline(concat(before, "tensorconvert ! infer name=infer precision=fp32 backend=", backend,
                                " model=", model_, " ! tensorvideo tensor=heatmaps ! ", after, as("RGBx"),
                                kSink));
    std::string picture;
    pipeline.watch("sink", [&](GstBuffer* frame) { picture = bytes_of(frame); });
    pipeline.feed_markers(kFrame, 2);
    pipeline.finish();
    EXPECT_THAT(pipeline.errors(), IsEmpty());
    EXPECT_EQ(pipeline.stat("infer", "readbacks"), 0);
    return picture;
  };
  EXPECT_LE(largest_difference(shown(cuda_upload(), "cuda", "video/x-raw(memory:CUDAMemory) ! " + kDownload),
                               shown("", "cpu", "")),
            2);
}

TEST_F(AnyCudaPipeline, RefusesFramesThatOnlyClaimToBeCudaMemory) {
  FedPipeline pipeline(drawing("cuda") + kSink);
  pipeline.set_caps("video/x-raw(memory:CUDAMemory),format=RGBx,width=162,height=122,framerate=30/1");
  pipeline.feed(marker_frame(kFrame, usual_markers(kFrame)));
  pipeline.finish();
  EXPECT_THAT(pipeline.errors(), ElementsAre(HasSubstr("add cudaupload")));
}

TEST_F(AnyCudaPipeline, EveryKindOfMemoryGivesTheSamePicture) {
  const Outcome expected(as("NV12") + drawing("cpu") + as("RGBx") + kSink, 1);
  for (const char* memory : {"auto", "device", "pinned", "mapped", "managed"}) {
    SCOPED_TRACE(memory);
    const Outcome actual(as("NV12") + drawing("cuda", concat("memory=", memory)) + as("RGBx") + kSink);
    for (const std::string& picture : actual.pictures)
      EXPECT_LE(largest_difference(picture, expected.pictures.at(0)), 4);
  }
}

TEST_F(PipelineOnStandIn, AFrameCostsOneGraphLaunchAndNoCopyOfOurs) {
  const Outcome outcome(as("NV12") + cuda_upload() + drawing("cuda") + kDownload + kSink);
  const stand_in::Counts counts = driver.counts();
  EXPECT_EQ(counts.graph_launches, kFrames);
  EXPECT_EQ(counts.contexts, 1) << "only GStreamer's";
  const size_t frame_bytes = kFrame.width * kFrame.height * 3 / 2;
  // Whatever the frame's size, the tracker gets one thumbnail of the scene, and 16 that make up the crop.
  const size_t thumbnail_bytes = size_t{17} * 32 * 32 * 3;
  ASSERT_GE(counts.linear_bytes_copied, kFrames * thumbnail_bytes);
  EXPECT_LT(counts.linear_bytes_copied - kFrames * thumbnail_bytes, kFrames * frame_bytes / 4)
      << "only weights and tables";
}

struct Route {
  const char* board;
  const char* memory;
  const char* caps;
  /// Where the kernel reads the frame.
  Kind kind;
};

TEST_F(PipelineOnStandIn, KernelsReadFramesWhereTheMemoryPropertySays) {
  constexpr size_t kFrameBytes = 1024 * 600;
  constexpr const char* kNv12 = "video/x-raw,format=NV12";
  for (const Route& route : {Route{"discrete", "device", kNv12, Kind::Device},
                             {"discrete", "pinned", kNv12, Kind::Device},
                             {"discrete", "managed", kNv12, Kind::Managed},
                             {"tx2", "managed", kNv12, Kind::Managed},
                             {"tx2", "managed", "video/x-bayer", Kind::Managed},
                             {"orin", "mapped", kNv12, Kind::Pinned},
                             {"orin", "pinned", "video/x-bayer", Kind::Device},
                             {"thor", "mapped", kNv12, Kind::Registered}}) {
    SCOPED_TRACE(concat(route.board, " ", route.memory, " ", route.caps));
    driver.pose_as(route.board);
    Pipeline pipeline(concat("videotestsrc pattern=black num-buffers=4 ! ", route.caps,
                             ",width=1024,height=600 ! ",
                             chain(concat("memory=", route.memory), "backend=cuda precision=fp32"), kSink));
    // On a TX2 this crashes, unless the map waits for the kernel.
    pipeline.watch("infer", bytes_of);
    pipeline.run_or_throw();
    for (const Kind kind : {Kind::Device, Kind::Pinned, Kind::Registered, Kind::Managed}) {
      EXPECT_EQ(driver.counts().largest_used[static_cast<size_t>(kind)] >= kFrameBytes, kind == route.kind);
    }
  }
}

TEST_F(PipelineOnStandIn, ALostDeviceIsOneClearError) {
  FedPipeline pipeline(cuda_upload() + drawing("cuda") + kSink);
  pipeline.watch("overlay", [&](GstBuffer*) { driver.lose_device(); });
  pipeline.feed_markers(kFrame, 1);
  pipeline.finish();
  EXPECT_THAT(pipeline.errors(), ElementsAre(HasSubstr("Stand-in discrete card (CUDA) cannot")));
}

}  // namespace
}  // namespace sinew::test
