// NVMM frames, on the stand-in for NVIDIA's library.

#include <gst/app/gstappsrc.h>
#include <nvbufsurface.h>

#include "tests/gst-plugins/cuda_fixture.h"

namespace sinew::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Size kFrame{160, 120};
constexpr int kPoolSize = 2;
constexpr int kRounds = 3;

struct Surfaces {
  const char* name;
  const char* board;
  const char* format;
  NvBufSurfaceColorFormat color;
  NvBufSurfaceLayout layout;
  NvBufSurfaceMemType type = NVBUF_MEM_SURFACE_ARRAY;
};

void PrintTo(const Surfaces& surfaces, std::ostream* out) { *out << surfaces.name; }

std::string caps_for(const char* format, const char* feature) {
  return concat("video/x-raw", feature, ",format=", format, ",width=160,height=120,framerate=30/1",
                format == std::string_view("RGBA") ? "" : ",colorimetry=bt601");
}

const NvBufSurface& surface_in(GstBuffer* frame) {
  GstMapInfo map;
  gst_buffer_map(frame, &map, GST_MAP_READ);
  const auto* surface = reinterpret_cast<const NvBufSurface*>(map.data);
  gst_buffer_unmap(frame, &map);
  return *surface;
}

/// Calls `visit` with each row of each plane, as hardware would reach it.
template <typename Visit>
void for_each_row(GstBuffer* frame, Visit visit) {
  const NvBufSurfacePlaneParams& planes = surface_in(frame).surfaceList[0].planeParams;
  for (uint32_t plane = 0; plane < planes.num_planes; ++plane) {
    for (uint32_t y = 0; y < planes.height[plane]; ++y) {
      unsigned char* row =
          stand_in_pixels(&surface_in(frame)) + planes.offset[plane] + y * planes.pitch[plane];
      visit(reinterpret_cast<char*>(row), planes.width[plane] * planes.bytesPerPix[plane]);
    }
  }
}

std::string pixels_of(GstBuffer* frame) {
  std::string pixels;
  for_each_row(frame, [&](const char* row, size_t bytes) { pixels.append(row, bytes); });
  return pixels;
}

class Nvmm : public WithStandIn<CudaMarkerTest>, public testing::WithParamInterface<Surfaces> {
 protected:
  /// The plugin offers NVMM only if it finds the module as it loads.
  static void SetUpTestSuite() {
    g_setenv("SINEW_MODULE_PATH", SINEW_NVMM_MODULE_FOLDER, true);
    init_gstreamer();
  }

  void SetUp() override {
    driver.pose_as(GetParam().board);
    FedPipeline pipeline(concat("videoconvert ! ", caps_for(GetParam().format, ""),
                                " ! identity name=plain ! ", drawing("cpu"), kSink));
    pipeline.watch("plain", [&](GstBuffer* frame) { plain_ = bytes_of(frame); });
    pipeline.watch("sink", [&](GstBuffer* frame) { drawn_ = bytes_of(frame); });
    pipeline.feed_markers(kFrame);
    pipeline.finish();
  }

  /// NVIDIA's allocators mark their memory NO_SHARE, so GStreamer copies the NvBufSurface in place of sharing
  /// it.
  gst::Buffer new_frame(NvBufSurfaceMemType type = GetParam().type, uint32_t gpu = 0) const {
    NvBufSurfaceCreateParams wish{gpu, kFrame.width, kFrame.height, GetParam().color, GetParam().layout,
                                  type};
    NvBufSurface* surface = nullptr;
    NvBufSurfaceCreate(&surface, 1, &wish);
    const auto destroy = [](gpointer data) { NvBufSurfaceDestroy(static_cast<NvBufSurface*>(data)); };
    gst::Buffer frame(gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_NO_SHARE, surface, sizeof *surface, 0,
                                                  sizeof *surface, surface, destroy));
    film(frame.get());
    return frame;
  }

  void film(GstBuffer* frame) const {
    size_t done = 0;
    for_each_row(frame, [&](char* row, size_t bytes) { done += plain_.copy(row, bytes, done); });
  }

  static bool is_reachable() {
    return GetParam().type != NVBUF_MEM_CUDA_ARRAY &&
           !(GetParam().layout == NVBUF_LAYOUT_BLOCK_LINEAR && GetParam().color == NVBUF_COLOR_FORMAT_UYVY);
  }

  /// Kernels take at most two textures.
  static int copies_to_read() {
    return !is_reachable() ||
           (GetParam().layout == NVBUF_LAYOUT_BLOCK_LINEAR && GetParam().color == NVBUF_COLOR_FORMAT_YUV420);
  }

  std::string nvmm_caps() const { return caps_for(GetParam().format, "(memory:NVMM)"); }

  std::string plain_;
  std::string drawn_;
};

TEST_P(Nvmm, IsReadAndDrawnOnInPlaceAndRegisteredOnceForEachPoolBuffer) {
  std::vector<std::unique_ptr<GstMemory, gst::MiniObjectUnref>> pool;
  for (int i = 0; i < kPoolSize; ++i) pool.emplace_back(gst_buffer_get_memory(new_frame().get(), 0));
  FedPipeline pipeline(drawing("cuda") + "fakesink name=sink enable-last-sample=false async=false");
  const auto& poses = pipeline.collect_poses("sink");
  std::vector<int> differences;
  pipeline.watch(
      "sink", [&](GstBuffer* frame) { differences.push_back(largest_difference(pixels_of(frame), drawn_)); });
  pipeline.set_caps(nvmm_caps());
  for (int i = 0; i < kRounds * kPoolSize; ++i) {
    GstMemory* memory = pool[i % kPoolSize].get();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
    while (GST_MINI_OBJECT_REFCOUNT_VALUE(memory) > 1 && std::chrono::steady_clock::now() < deadline)
      g_usleep(1000);
    gst::Buffer frame(gst_buffer_new());
    gst_buffer_append_memory(frame.get(), gst_memory_ref(memory));
    film(frame.get());
    pipeline.feed(std::move(frame));
  }
  pipeline.finish();

  ASSERT_THAT(pipeline.errors(), IsEmpty());
  ASSERT_EQ(poses.size(), kRounds * kPoolSize);
  for (const PoseSet& set : poses) EXPECT_LT(marker_error(set, usual_markers(kFrame)), 1.0);
  EXPECT_THAT(differences, Each(testing::Le(4)));
  EXPECT_EQ(pipeline.stat("infer", "copies") + pipeline.stat("infer", "downloads"),
            kRounds * kPoolSize * (copies_to_read() + !is_reachable()));
  if (is_reachable()) {
    EXPECT_EQ(driver.counts().egl_registrations, GetParam().type == NVBUF_MEM_SURFACE_ARRAY ? kPoolSize : 0);
  } else {
    // One surface to read from, and one for each frame that is drawn on at a time.
    EXPECT_LE(driver.counts().egl_registrations, 1 + kPoolSize);
  }
  EXPECT_EQ(driver.counts().graph_launches, kRounds * kPoolSize);
}

TEST_P(Nvmm, IsCopiedIfOthersStillLookAtItAndCanFeedTheCpu) {
  const gst::Buffer original = new_frame();
  FedPipeline pipeline(drawing("cpu") + "fakesink name=sink enable-last-sample=false async=false");
  std::string picture;
  pipeline.watch("sink", [&](GstBuffer* frame) { picture = pixels_of(frame); });
  pipeline.set_caps(nvmm_caps());
  // As a tee passes it on. The source makes the first writable, to mark it, as other elements might.
  constexpr int kFrames = 6;
  for (int i = 0; i < kFrames; ++i)
    gst_app_src_push_buffer(GST_APP_SRC(pipeline.element("source")), gst_buffer_ref(original.get()));
  pipeline.finish();

  ASSERT_THAT(pipeline.errors(), IsEmpty());
  EXPECT_LE(largest_difference(picture, drawn_), 4);
  EXPECT_TRUE(pixels_of(original.get()) == plain_);
  EXPECT_EQ(pipeline.stat("infer", "copies"), kFrames * (1 + copies_to_read()));
  EXPECT_LT(driver.counts().egl_registrations, kFrames);
}

using NvmmOnTwoGpus = Nvmm;
INSTANTIATE_TEST_SUITE_P(, NvmmOnTwoGpus,
                         testing::Values(Surfaces{"nv12", "orin", "NV12", NVBUF_COLOR_FORMAT_NV12,
                                                  NVBUF_LAYOUT_PITCH}),
                         testing::PrintToStringParamName());

TEST_P(NvmmOnTwoGpus, IsUsedOnTheOneThatItNames) {
  driver.add_old_card();
  for (const auto& [gpu, error] : {std::pair{0, "old card"}, {1, ""}, {5, "no CUDA device 5"}}) {
    FedPipeline pipeline(drawing("cuda") + kSink);
    pipeline.set_caps(nvmm_caps());
    pipeline.feed(new_frame(GetParam().type, gpu));
    pipeline.finish();
    EXPECT_EQ(pipeline.errors().size(), gpu != 1);
    EXPECT_THAT(pipeline.errors(), Each(HasSubstr(error)));
  }
}

TEST_P(Nvmm, SaysWhatItCannotUse) {
  const auto error_for = [&](gst::Buffer frame, const std::string& caps) {
    FedPipeline pipeline(drawing("cuda") + kSink);
    pipeline.set_caps(caps);
    pipeline.feed(std::move(frame));
    pipeline.finish();
    return pipeline.errors();
  };
  EXPECT_THAT(error_for(new_frame(NVBUF_MEM_HANDLE), nvmm_caps()),
              ElementsAre(HasSubstr("nvbuf-memory-type")));
  EXPECT_THAT(error_for(marker_frame(kFrame, {}), nvmm_caps()),
              ElementsAre(HasSubstr("not an NvBufSurface")));
  const char* other = GetParam().color == NVBUF_COLOR_FORMAT_RGBA ? "NV12" : "RGBA";
  EXPECT_THAT(error_for(new_frame(), caps_for(other, "(memory:NVMM)")),
              ElementsAre(HasSubstr("does not match its caps")));
}

INSTANTIATE_TEST_SUITE_P(
    , Nvmm,
    testing::Values(
        Surfaces{"pitch_nv12", "orin", "NV12", NVBUF_COLOR_FORMAT_NV12, NVBUF_LAYOUT_PITCH},
        Surfaces{"pitch_i420", "tx2", "I420", NVBUF_COLOR_FORMAT_YUV420, NVBUF_LAYOUT_PITCH},
        Surfaces{"block_nv12", "orin", "NV12", NVBUF_COLOR_FORMAT_NV12, NVBUF_LAYOUT_BLOCK_LINEAR},
        Surfaces{"block_i420", "orin", "I420", NVBUF_COLOR_FORMAT_YUV420, NVBUF_LAYOUT_BLOCK_LINEAR},
        Surfaces{"block_rgba", "thor", "RGBA", NVBUF_COLOR_FORMAT_RGBA, NVBUF_LAYOUT_BLOCK_LINEAR},
        Surfaces{"pitch_uyvy", "orin", "UYVY", NVBUF_COLOR_FORMAT_UYVY, NVBUF_LAYOUT_PITCH},
        Surfaces{"block_uyvy", "orin", "UYVY", NVBUF_COLOR_FORMAT_UYVY, NVBUF_LAYOUT_BLOCK_LINEAR},
        Surfaces{"array_nv12", "thor", "NV12", NVBUF_COLOR_FORMAT_NV12, NVBUF_LAYOUT_BLOCK_LINEAR,
                 NVBUF_MEM_CUDA_ARRAY},
        Surfaces{"device_nv12", "discrete", "NV12", NVBUF_COLOR_FORMAT_NV12, NVBUF_LAYOUT_PITCH,
                 NVBUF_MEM_CUDA_DEVICE}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace sinew::test
