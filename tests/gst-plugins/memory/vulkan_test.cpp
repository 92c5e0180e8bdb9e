#include <dlfcn.h>
#include <vulkan/vulkan.h>

#include <atomic>

#include "tests/gst-plugins/memory/rig.h"
#include "tests/gst-plugins/memory/screen.h"

// This program's own Vulkan functions come before the loader's, so that it can make a software driver
// pose as a GPU and fail. GStreamer's work goes through untouched.

namespace {

std::atomic<bool> poses_as_gpu = false;
std::atomic<int> submissions_to_fail = 0;
std::atomic<int> allocations_to_fail = 0;

bool must_fail(std::atomic<int>& failures, const void* caller) {
  return failures > 0 && sinew::test::is_vulkan_back_end(caller) && failures-- > 0;
}

}  // namespace

#define REAL(function) reinterpret_cast<PFN_##function>(dlsym(dlopen("libvulkan.so.1", RTLD_NOW), #function))
#pragma GCC visibility push(default)

VkResult vkQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* work, VkFence fence) {
  if (must_fail(submissions_to_fail, __builtin_return_address(0))) return VK_ERROR_DEVICE_LOST;
  return REAL(vkQueueSubmit)(queue, count, work, fence);
}

VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo* info,
                          const VkAllocationCallbacks* callbacks, VkDeviceMemory* memory) {
  if (must_fail(allocations_to_fail, __builtin_return_address(0))) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  return REAL(vkAllocateMemory)(device, info, callbacks, memory);
}

void vkGetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  REAL(vkGetPhysicalDeviceProperties)(device, properties);
  if (poses_as_gpu) properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
}

/// From 1.24 GStreamer asks the layers to instrument every shader, which takes minutes on a software driver.
VkResult vkCreateInstance(const VkInstanceCreateInfo* asked, const VkAllocationCallbacks* callbacks,
                          VkInstance* instance) {
  VkInstanceCreateInfo info = *asked;
  if (!sinew::test::is_vulkan_back_end(__builtin_return_address(0))) info.pNext = nullptr;
  return REAL(vkCreateInstance)(&info, callbacks, instance);
}

#pragma GCC visibility pop

namespace sinew::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kUpload = "videoconvert ! video/x-raw,format=RGBA ! vulkanupload ! ";

class Vulkan : public ValidatedTest {
 protected:
  ~Vulkan() override {
    poses_as_gpu = false;
    submissions_to_fail = allocations_to_fail = 0;
  }

  /// Plays the first frames of a real file to vulkansink, and gives the last one's poses.
  static PoseSet play_file(const std::string& detector, const std::string& overlay) {
    const Screen screen;
    Pipeline pipeline(concat("filesrc location=", data_path("videos/tfjs_pose_squats.mp4"),
                             " ! decodebin ! videoconvert ! videoscale ! "
                             "video/x-raw,format=NV12,width=180,height=320 ! identity eos-after=2",
                             " ! vulkanupload ! vulkancolorconvert ! ", detector,
                             " ! poseoverlay name=overlay ", overlay, " ! vulkansink sync=false"));
    const auto& poses = pipeline.collect_poses("overlay");
    pipeline.run_or_throw();
    // A few more than asked for, as the decoder drains.
    const size_t frames = poses.size();
    EXPECT_EQ(pipeline.stat_text("infer", "backend"), "vulkan");
    EXPECT_EQ(pipeline.stat("infer", "downloads"), 0);
    // vulkancolorconvert still holds each frame that it has pushed, so the overlay may not write to it.
    EXPECT_EQ(pipeline.stat("infer", "copies"), frames);
    EXPECT_EQ(pipeline.stat("infer", "uploads"), 0);
    EXPECT_EQ(pipeline.stat("infer", "readbacks"), 2 * frames);
    // These show that the layers are at work. Later versions have mended their causes.
    if (!GST_CHECK_VERSION(1, 24, 0)) {
      EXPECT_GT(upstream_messages(), 0);
    }
    return poses.at(frames - 1);
  }

  /// Calls `fault` when the second frame has been drawn.
  void play_markers(FedPipeline& pipeline, const std::function<void()>& fault) {
    keep_uploaded_frames(pipeline, uploaded_);
    int frames = 0;
    pipeline.watch("sink", [&](GstBuffer*) {
      if (++frames == 2) fault();
    });
    pipeline.feed_markers(kSize, 6);
    pipeline.finish();
  }

 private:
  std::vector<gst::Buffer> uploaded_;
};

TEST_F(Vulkan, AFilePlaysToTheSink) {
  SKIP_WITHOUT_DATA();
  const PoseSet set =
      play_file("tensorconvert ! infer name=infer backend=vulkan input-size=145x257 model=" +
                    data_path("models/bodypix_mobilenet_v1_050_stride16.onnx") + " ! poseparse",
                "draw-mask=true");
  EXPECT_EQ(set.poses.size(), 1);
  EXPECT_EQ(set.masks.size(), 1);
}

TEST_F(Vulkan, PoseDetectRunsBothStagesOnTheDevice) {
  SKIP_WITHOUT_DATA();
  g_setenv("SINEW_MODEL_PATH", data_path("models").c_str(), true);
  const PoseSet set = play_file("posedetect name=infer backend=vulkan model=blazepose-lite", "");
  ASSERT_EQ(set.poses.size(), 1);
  EXPECT_EQ(set.poses[0].keypoints.size(), 33);
}

TEST_F(Vulkan, ANamedBackEndThatIsLostGivesOneClearError) {
  FedPipeline pipeline(kUpload + chain("", "backend=vulkan") + kSink);
  play_markers(pipeline, [] { submissions_to_fail = 1000; });
  EXPECT_THAT(pipeline.errors(),
              ElementsAre(AllOf(HasSubstr("Vulkan device"), HasSubstr("the device was lost"))));
}

TEST_F(Vulkan, ANamedBackEndWithoutMemoryGivesOneClearError) {
  allocations_to_fail = 1000;
  FedPipeline pipeline(kUpload + chain("", "backend=vulkan") + kSink);
  play_markers(pipeline, [] {});
  EXPECT_THAT(pipeline.errors(),
              ElementsAre(AllOf(HasSubstr("Vulkan device"), HasSubstr("out of device memory"))));
}

TEST_F(Vulkan, AutoWarnsAndCarriesOnWithTheCpu) {
  poses_as_gpu = true;
  for (const bool at_start : {false, true}) {
    allocations_to_fail = at_start;
    FedPipeline pipeline(kUpload + chain() + kSink);
    const auto& poses = pipeline.collect_poses("sink");
    play_markers(pipeline, [&] {
      EXPECT_EQ(pipeline.stat_text("infer", "backend"), at_start ? "cpu" : "vulkan");
      submissions_to_fail = !at_start;
    });
    EXPECT_THAT(pipeline.errors(), IsEmpty());
    EXPECT_THAT(pipeline.warnings(),
                ElementsAre(AllOf(HasSubstr(at_start ? "out of device memory" : "was lost"),
                                  HasSubstr("with the CPU"))));
    EXPECT_EQ(pipeline.stat_text("infer", "backend"), "cpu");
    ASSERT_EQ(poses.size(), 6);
    EXPECT_EQ(poses.back().source_pts, Time(GST_SECOND * 5 / 30));
    EXPECT_LT(marker_error(poses.back(), usual_markers(kSize)), 0.5);
  }
}

}  // namespace
}  // namespace sinew::test
