// Frames as hardware decoders give them, on stand-ins that are as strict as those decoders' sources.

#include <gst/allocators/allocators.h>
#include <gst/app/gstappsrc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/gst-plugins/memory/rig.h"
#ifdef SINEW_HAVE_VULKAN_FRAMES
#include "gst-plugins/memory/vulkan/compat.h"
#endif

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kDmaBufCaps =
    "video/x-raw(memory:DMABuf),format=RGBx,width=160,height=120,framerate=30/1";

class Decoders : public ValidatedTest {
 protected:
  /// A memfd stands in for the driver's buffer.
  gst::Buffer dmabuf_frame() const {
    const int fd = memfd_create("frame", MFD_CLOEXEC);
    EXPECT_EQ(write(fd, pixels_.data(), pixels_.size()), std::ssize(pixels_));
    const gst::Object<GstAllocator> allocator(gst_dmabuf_allocator_new());
    gst::Buffer frame(gst_buffer_new());
    gst_buffer_append_memory(frame.get(), gst_dmabuf_allocator_alloc(allocator.get(), fd, pixels_.size()));
    return frame;
  }

  /// As a decoder passes on a frame that it still predicts from.
  static void feed_reference_frame(FedPipeline& pipeline, const gst::Buffer& frame) {
    gst_app_src_push_buffer(GST_APP_SRC(pipeline.element("source")), gst_buffer_ref(frame.get()));
  }

  std::string drawn_by_the_cpu(const std::string& format = "RGBx") const {
    FedPipeline pipeline(concat("videoconvert ! video/x-raw,format=", format, " ! ", chain("", "backend=cpu"),
                                "poseoverlay ! ", kSink));
    std::vector<std::string> frames;
    collect_frames(pipeline, frames);
    pipeline.feed_markers(kSize);
    pipeline.finish();
    return frames.at(0);
  }

  const std::string pixels_ = bytes_of(marker_frame(kSize, usual_markers(kSize)).get());
};

// GStreamer's VA and V4L2 decoders refuse DMA-BUF caps unless the answer has the video meta.
TEST_F(Decoders, AreOfferedTheVideoMetaForDmaBufsAlsoBehindATee) {
  const std::string detect = "posedetect model=" + model_ + " ! fakesink async=false ";
  for (const std::string& rest : {chain() + "fakesink async=false", detect,
                                  "tee name=t ! " + detect + "t. ! poseoverlay ! fakesink async=false"}) {
    FedPipeline pipeline("identity name=decoder ! " + rest);
    bool is_offered = false;
    pipeline.watch("decoder", [&](GstBuffer*) {
      const gst::Caps caps(gst_caps_from_string(kDmaBufCaps));
      const gst::Query query(gst_query_new_allocation(caps.get(), true));
      const gst::Object<GstPad> pad(gst_element_get_static_pad(pipeline.element("decoder"), "src"));
      is_offered = gst_pad_peer_query(pad.get(), query.get()) &&
                   gst_query_find_allocation_meta(query.get(), GST_VIDEO_META_API_TYPE, nullptr);
    });
    pipeline.set_caps(kDmaBufCaps);
    pipeline.feed(dmabuf_frame());
    pipeline.finish();
    EXPECT_THAT(pipeline.errors(), IsEmpty()) << rest;
    EXPECT_TRUE(is_offered) << rest;
  }
}

TEST_F(Decoders, AReferenceFrameInADmaBufIsCopiedOnceToBeDrawnOn) {
  const gst::Buffer reference = dmabuf_frame();
  FedPipeline pipeline(chain("", "backend=cpu") + "poseoverlay ! " + kSink);
  std::vector<std::string> frames;
  collect_frames(pipeline, frames);
  pipeline.watch("sink", [&](GstBuffer*) {
    const gst::Caps caps(gst_pad_get_current_caps(GST_PAD(pipeline.element("sink")->sinkpads->data)));
    EXPECT_FALSE(gst_caps_features_contains(gst_caps_get_features(caps.get(), 0), "memory:DMABuf"));
  });
  pipeline.set_caps(kDmaBufCaps);
  feed_reference_frame(pipeline, reference);
  pipeline.finish();

  ASSERT_THAT(pipeline.errors(), IsEmpty());
  EXPECT_TRUE(frames.at(0) == drawn_by_the_cpu());
  EXPECT_TRUE(bytes_of(reference.get()) == pixels_);
  EXPECT_EQ(pipeline.stat("infer", "copies"), 1);

  FedPipeline strict(chain("", "backend=cpu") + "poseoverlay ! video/x-raw(memory:DMABuf) ! " + kSink);
  strict.set_caps(kDmaBufCaps);
  feed_reference_frame(strict, reference);
  strict.finish();
  EXPECT_THAT(strict.errors(), ElementsAre(HasSubstr("remove memory:DMABuf")));
}

// V4L2's memory is marked NO_SHARE, and its pool gives up on a buffer that comes back with its memory in use.
TEST_F(Decoders, UnshareableFramesBehindATeeAreNotCopiedAndGoBackToTheirPool) {
  const gst::Object<GstBufferPool> pool(gst_buffer_pool_new());
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  const GstAllocationParams unshareable{.flags = GST_MEMORY_FLAG_NO_SHARE};
  gst_buffer_pool_config_set_params(config, nullptr, pixels_.size(), 1, 1);
  gst_buffer_pool_config_set_allocator(config, nullptr, &unshareable);
  ASSERT_TRUE(gst_buffer_pool_set_config(pool.get(), config) && gst_buffer_pool_set_active(pool.get(), true));

  const std::string sink = "fakesink async=false enable-last-sample=false ";
  FedPipeline pipeline("tee name=t ! " + chain("", "backend=cpu") + sink + "t. ! " + sink);
  pipeline.set_caps(marker_caps(kSize));
  const GQuark seen = g_quark_from_static_string("seen");
  for (int i = 0; i < 4; ++i) {
    GstBuffer* frame = nullptr;
    ASSERT_EQ(gst_buffer_pool_acquire_buffer(pool.get(), &frame, nullptr), GST_FLOW_OK);
    EXPECT_EQ(gst_mini_object_get_qdata(GST_MINI_OBJECT(frame), seen) != nullptr, i > 0);
    gst_mini_object_set_qdata(GST_MINI_OBJECT(frame), seen, frame, nullptr);
    gst_buffer_fill(frame, 0, pixels_.data(), pixels_.size());
    pipeline.feed(gst::Buffer(frame));
  }
  pipeline.finish();
  gst_buffer_pool_set_active(pool.get(), false);
  EXPECT_THAT(pipeline.errors(), IsEmpty());
  EXPECT_EQ(pipeline.stat("infer", "frames-inferred"), 4);
  EXPECT_EQ(pipeline.stat("infer", "copies"), 0);
}

#ifdef SINEW_HAVE_VULKAN_FRAMES
// vulkanh264dec makes its images without TRANSFER_DST.
TEST_F(Decoders, AVulkanImageThatTakesNoTransfersIsCopiedOnceToBeDrawnOn) {
  FedPipeline pipeline(
      "videoconvert ! video/x-raw,format=RGBA ! vulkanupload ! video/x-raw(memory:VulkanImage) ! " +
      chain("", "backend=cpu") + "poseoverlay ! vulkandownload ! video/x-raw ! " + kSink);
  pipeline.watch("convert", [](GstBuffer* frame) {
    reinterpret_cast<GstVulkanImageMemory*>(gst_buffer_peek_memory(frame, 0))->usage &=
        ~VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  });
  std::vector<std::string> frames;
  collect_frames(pipeline, frames);
  pipeline.feed_markers(kSize);
  pipeline.finish();
  ASSERT_THAT(pipeline.errors(), IsEmpty());
  EXPECT_LE(largest_difference(frames.at(0), drawn_by_the_cpu("RGBA")), 4);
  EXPECT_EQ(pipeline.stat("infer", "copies"), 1);
}
#endif

}  // namespace
}  // namespace sinew::test
