#include <gst/allocators/allocators.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/gst-plugins/memory/rig.h"
#include "tests/support/graph_builder.h"
#include "tests/support/onnx_writer.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::IsEmpty;
using Frames = std::vector<std::string>;

/// The mean difference between two pictures, over the bytes where either differs from a third.
double difference_where_drawn(const std::string& a, const std::string& b, const std::string& plain) {
  double total = 0;
  int count = 0;
  for (size_t i = 0; i < plain.size(); ++i) {
    if (a.at(i) == plain[i] && b.at(i) == plain[i]) continue;
    total += std::abs(static_cast<uint8_t>(a[i]) - static_cast<uint8_t>(b[i]));
    ++count;
  }
  return count > 100 ? total / count : INFINITY;
}

/// Johnson's style-transfer network in small: down, a residual block, and up again.
std::string write_style_model(const ScratchFolder& folder) {
  GraphBuilder graph;
  const auto layer = [&](ValueId x, int inputs, int outputs, int64_t stride) {
    x = graph.node("Pad", {x, graph.ints({0, 0, 1, 1, 0, 0, 1, 1})}, {{"mode", std::string("reflect")}});
    x = graph.node("Conv", {x, graph.weights({outputs, inputs, 3, 3})}, {{"strides", Ints{stride, stride}}});
    return graph.node("InstanceNormalization", {x, graph.weights({outputs}), graph.weights({outputs})});
  };
  const ValueId small = graph.node("Relu", {layer(graph.input("image", {1, 3, 48, 64}), 3, 8, 2)});
  const ValueId mixed = graph.node("Add", {small, layer(small, 8, 8, 1)});
  const ValueId large =
      graph.node("Resize", {mixed, kAbsent, graph.constant(Tensor::of<float>({4}, {1, 1, 2, 2}))});
  graph.output(layer(large, 8, 3, 1), "styled");
  write_onnx(folder / "style.onnx", graph.graph());
  return folder / "style.onnx";
}

class Memory : public ValidatedTest, public ::testing::WithParamInterface<MemoryKind> {
 protected:
  const MemoryKind& kind_ = GetParam();
  const bool on_device_ = !kind_.upload.empty();
  const std::string backend_ = "backend=" + kind_.backend + " precision=fp32 ";

  /// Markers are RGBx, so videoconvert writes every frame anew, into the memory that it is offered.
  static std::string to_format(const std::string& format) {
    return "videoconvert ! video/x-raw,format=" + format + " ! ";
  }
  std::string source(const std::string& format = "RGBA") const { return to_format(format) + kind_.upload; }
  std::string sink() const { return kind_.download + "video/x-raw ! " + kSink; }

  static Frames frames_from(const std::string& description, int count) {
    Frames frames;
    FedPipeline pipeline(description);
    collect_frames(pipeline, frames);
    pipeline.feed_markers(kSize, count);
    pipeline.finish();
    EXPECT_THAT(pipeline.errors(), IsEmpty());
    return frames;
  }
};

TEST_P(Memory, FramesStayWhereTheyAreAndOnlyResultsComeBack) {
  constexpr int kFrames = 16;
  FedPipeline pipeline(source() + chain("", backend_) + "poseoverlay name=overlay ! " + sink());
  const auto& poses = pipeline.collect_poses("overlay");
  std::vector<double> allocations;
  pipeline.watch("sink", [&](GstBuffer*) { allocations.push_back(pipeline.stat("infer", "allocations")); });
  pipeline.feed_markers(kSize, kFrames);
  pipeline.finish();

  ASSERT_THAT(pipeline.errors(), IsEmpty());
  ASSERT_EQ(poses.size(), kFrames);
  for (const PoseSet& set : poses) EXPECT_LT(marker_error(set, usual_markers(kSize)), 0.5);
  EXPECT_EQ(pipeline.stat_text("infer", "backend"), kind_.backend);
  EXPECT_EQ(pipeline.stat("infer", "downloads"), 0);
  EXPECT_EQ(pipeline.stat("infer", "copies"), 0);
  // The first frame is made before there is a device to offer its memory.
  EXPECT_EQ(pipeline.stat("infer", "uploads"), on_device_ ? 0 : 1);
  // The results, and the thumbnails of each frame that a kernel converted.
  EXPECT_EQ(pipeline.stat("infer", "readbacks"), 2 * kFrames - (on_device_ ? 0 : 1));
  // Pools grow with the frames in flight, which vary from run to run unless one thread does everything.
  EXPECT_LE(allocations.back() - allocations[kFrames / 2], on_device_ ? 0 : 3);
}

TEST_P(Memory, TheOverlayMatchesTheCpus) {
  for (const std::string& format : kind_.formats) {
    // One of the two transfer functions gives sRGB images, depending on the version of GStreamer.
    for (const std::string colorimetry : {",colorimetry=sRGB", ",colorimetry=1:1:5:1"}) {
      if (format != "RGBA" && !colorimetry.ends_with("sRGB")) continue;
      const std::string caps = format + (format == "RGBA" ? colorimetry : "");
      const std::string overlay = "poseoverlay line-width=3 draw-box=true ! ";
      const Frames plain = frames_from(to_format(caps) + kSink, 1);
      const Frames on_cpu = frames_from(to_format(caps) + chain("", "backend=cpu") + overlay + kSink, 1);
      const Frames on_gpu = frames_from(source(caps) + chain("", backend_) + overlay + sink(), 2);
      ASSERT_EQ(on_gpu.size(), 2);
      const double difference = difference_where_drawn(on_gpu.back(), on_cpu.at(0), plain.at(0));
      EXPECT_LT(difference, 2) << caps;
      RecordProperty(caps, concat(difference));
    }
  }
}

TEST_P(Memory, PrivacyHidesWhatItDoesOnTheCpu) {
  for (const std::string& format : kind_.formats) {
    const std::string overlay =
        concat("poseoverlay draw-skeleton=false privacy=", format == "RGBA" ? "all" : "people", " ! ");
    const Frames plain = frames_from(to_format(format) + kSink, 1);
    const Frames on_cpu = frames_from(to_format(format) + chain("", "backend=cpu") + overlay + kSink, 1);
    const Frames on_gpu = frames_from(source(format) + chain("", backend_) + overlay + sink(), 2);
    ASSERT_EQ(on_gpu.size(), 2);
    ASSERT_NE(on_cpu.at(0), plain.at(0));
    EXPECT_LT(difference_where_drawn(on_gpu.back(), on_cpu.at(0), plain.at(0)), 2) << format;
  }
}

TEST_P(Memory, ColoursAreThoseThatTheCpuReads) {
  for (const char* caps : {"RGBA,colorimetry=sRGB", "RGBA,colorimetry=1:1:5:1", "BGRA",
                           "NV12,colorimetry=bt601", "NV12,colorimetry=1:3:5:1"}) {
    const auto brightness = [&](const std::string& upload, const std::string& backend) {
      Pipeline pipeline(
          concat("videotestsrc num-buffers=2 pattern=solid-color foreground-color=0xffc86432 ! "
                 "video/x-raw,width=64,height=64,format=",
                 caps, " ! ", upload, "tensorconvert ! infer outputs=brightness model=", model_, " ", backend,
                 " ! ", kSink));
      Tensor result;
      pipeline.watch("sink", [&](GstBuffer* frame) {
        result = gst::find<gst::TensorMeta>(frame)->result.inference->outputs.at(0).tensor;
      });
      pipeline.run_or_throw();
      return result;
    };
    EXPECT_LT(relative_error(brightness(kind_.upload, backend_), brightness("", "backend=cpu")), 0.5 / 255)
        << caps;
  }
}

TEST_P(Memory, TheOverlayLeavesOtherBranchesAlone) {
  // The branches join again, because two downloads would each open a device.
  FedPipeline pipeline(source() + chain("", backend_) + "tee name=t ! poseoverlay ! funnel name=f ! " +
                       sink() + " t. ! f.");
  Frames frames;
  collect_frames(pipeline, frames);
  pipeline.feed_markers(kSize, 4);
  pipeline.finish();
  ASSERT_THAT(pipeline.errors(), IsEmpty());
  const std::string plain = frames_from(to_format("RGBA") + kSink, 1).at(0);
  const std::string on_cpu =
      frames_from(to_format("RGBA") + chain("", "backend=cpu") + "poseoverlay ! " + kSink, 1).at(0);
  ASSERT_EQ(frames.size(), 8);
  EXPECT_EQ(std::ranges::count(frames, plain), 4);
  EXPECT_LT(difference_where_drawn(frames[frames[7] == plain ? 6 : 7], on_cpu, plain), 2);
  EXPECT_EQ(pipeline.stat("infer", "copies"), 4);
  EXPECT_EQ(pipeline.stat("infer", "downloads"), 0);
}

TEST_P(Memory, LiveFramesPassWhileInferenceRunsInSlices) {
  Pipeline pipeline("videotestsrc is-live=true ! " + marker_caps(kSize) + " ! " + source() +
                    "tensorconvert ! infer name=infer slice-budget=1 model=" +
                    write_marker_model(folder_, 1) + " " + backend_ + " ! " + kSink);
  std::vector<uint64_t> results;
  pipeline.watch("sink", [&](GstBuffer* frame) {
    const auto& inference = gst::find<gst::TensorMeta>(frame)->result.inference;
    results.push_back(inference ? inference->sequence : 0);
    if (results.back() == 2) gst_element_post_message(pipeline.get(), gst_message_new_eos(nullptr));
  });
  pipeline.run_or_throw();
  EXPECT_EQ(results.front(), 0);
  EXPECT_EQ(results.back(), 2);
  EXPECT_EQ(pipeline.stat("infer", "downloads"), 0);
}

TEST_P(Memory, StoppingOrSeekingInMidInferenceNeverHangs) {
  for (const char* mode : {"mode=live", "mode=every-frame"}) {
    for (const GstState end : {GST_STATE_READY, GST_STATE_NULL}) {
      std::vector<gst::Buffer> uploaded;
      // A new one each time: in GStreamer 1.22, a restarted vulkanupload mixes up its old and new devices.
      Pipeline pipeline("videotestsrc ! " + marker_caps(kSize) + " ! " + source() +
                        chain("", backend_ + "slice-budget=0.1 " + mode) + "poseoverlay ! " + kSink +
                        " sync=true");
      keep_uploaded_frames(pipeline, uploaded);
      for (int seeks = 0; seeks < 2; ++seeks) {
        pipeline.set_state(GST_STATE_PLAYING);
        ASSERT_EQ(gst_element_get_state(pipeline.get(), nullptr, nullptr, 120 * GST_SECOND),
                  GST_STATE_CHANGE_SUCCESS);
        const double before = pipeline.stat("infer", "frames-inferred");
        wait_until([&] { return pipeline.stat("infer", "frames-inferred") != before; },
                   [&] { return concat("no inference in ", mode); });
        gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0);
      }
      pipeline.set_state(end);
    }
  }
}

TEST_P(Memory, AStyleTransferNetworkRunsInsideTheStream) {
  const std::string middle =
      "tensorconvert mean=0 std=255 ! infer name=infer model=" + write_style_model(folder_) + " ";
  const std::string show = " ! tensorvideo mean=128 std=60 ! ";
  const std::string as_rgba = concat("video/x-raw,format=RGBA,width=64,height=48 ! ", kSink);
  const Frames on_cpu = frames_from(middle + "backend=cpu" + show + as_rgba, 1);
  FedPipeline pipeline(source() + middle + backend_ + show + kind_.download + as_rgba);
  Frames on_gpu;
  collect_frames(pipeline, on_gpu);
  pipeline.feed_markers(kSize, 3);
  pipeline.finish();

  ASSERT_THAT(pipeline.errors(), IsEmpty());
  ASSERT_EQ(on_gpu.size(), 3);
  EXPECT_LT(difference_where_drawn(on_gpu.back(), on_cpu.at(0), std::string(4 * 64 * 48, '\xff')), 0.5);
  EXPECT_EQ(pipeline.stat_text("infer", "left-to-cpu"), "");
  EXPECT_EQ(pipeline.stat("infer", "downloads"), 0);
  EXPECT_EQ(pipeline.stat("infer", "readbacks"), on_device_ ? 0 : 3);
}

TEST_P(Memory, JsonLeavesOutWhatAnotherBranchKeepsOnTheDevice) {
  FedPipeline pipeline(concat(source(), "tensorconvert ! infer outputs=brightness model=", model_, " ",
                              backend_,
                              " ! tee name=t ! tensorvideo tensor=heatmaps ! fakesink async=false t. ! "
                              "tensorjson ! fakesink name=sink async=false"));
  Frames lines;
  collect_frames(pipeline, lines);
  pipeline.feed_markers(kSize);
  pipeline.finish();
  EXPECT_THAT(lines.at(0), ::testing::HasSubstr("brightness"));
  EXPECT_EQ(lines[0].find("heatmaps") == std::string::npos, on_device_);
}

TEST_P(Memory, WithTheCpuBackEndOnlyTheTensorLeavesTheDevice) {
  FedPipeline pipeline(source() + chain("", "backend=cpu") + "poseoverlay name=overlay ! " + sink());
  const auto& poses = pipeline.collect_poses("overlay");
  pipeline.feed_markers(kSize, 3);
  pipeline.finish();
  ASSERT_EQ(poses.size(), 3);
  EXPECT_LT(marker_error(poses.back(), usual_markers(kSize)), 0.5);
  EXPECT_EQ(pipeline.stat("infer", "downloads"), 0);
  EXPECT_EQ(pipeline.stat("infer", "readbacks"), on_device_ ? 2 * 3 : 0);
}

INSTANTIATE_TEST_SUITE_P(Kinds, Memory, ::testing::ValuesIn(memory_kinds()),
                         [](const auto& each) { return each.param.name; });

using DmaBuf = ValidatedTest;

// A memfd stands in for a camera's buffer. PoCL imports none, though a recent lavapipe does.
TEST_F(DmaBuf, WhatTheDriverCannotImportIsMappedAndCounted) {
  const std::string pixels = bytes_of(marker_frame(kSize, usual_markers(kSize)).get());
  const gst::Object<GstAllocator> allocator(gst_dmabuf_allocator_new());
  for (const auto& [caps, backend, downloads] :
       {std::tuple("video/x-raw(memory:DMABuf),format=RGBx", "opencl", 2),
        {"video/x-raw(memory:DMABuf),format=DMA_DRM,drm-format=XB24", "cpu", 2},
        {"video/x-raw,format=RGBx", "opencl", 1},
        {"video/x-raw,format=RGBx", "cpu", 0}}) {
    const int fd = memfd_create("frame", MFD_CLOEXEC);
    ASSERT_EQ(write(fd, pixels.data(), pixels.size()), std::ssize(pixels));
    gst::Buffer frame(gst_buffer_new());
    gst_buffer_append_memory(frame.get(), gst_dmabuf_allocator_alloc(allocator.get(), fd, pixels.size()));

    FedPipeline pipeline(chain("", concat("backend=", backend)) + "poseoverlay ! " + kSink);
    const auto& poses = pipeline.collect_poses("sink");
    pipeline.set_caps(concat(caps, ",width=", kSize.width, ",height=", kSize.height, ",framerate=30/1"));
    pipeline.feed(std::move(frame));
    pipeline.finish();
    ASSERT_THAT(pipeline.errors(), IsEmpty()) << caps;
    EXPECT_LT(marker_error(poses.at(0), usual_markers(kSize)), 0.5);
    EXPECT_EQ(pipeline.stat("infer", "downloads"), downloads) << caps << " on " << backend;
  }
}

using TensorVideo = MarkerTest;

TEST_F(TensorVideo, UndoesTheInputsNormalisation) {
  constexpr Size kModelSize{64, 64};
  FedPipeline pipeline("tensorconvert ! infer model=" + model_ +
                       " ! tensorvideo ! video/x-raw,format=RGBx ! " + kSink);
  std::string shown;
  pipeline.watch("sink", [&](GstBuffer* frame) { shown = bytes_of(frame); });
  pipeline.feed_markers(kModelSize);
  pipeline.finish();
  std::string expected = bytes_of(marker_frame(kModelSize, usual_markers(kModelSize)).get());
  for (size_t i = 3; i < expected.size(); i += 4) expected[i] = '\xff';
  EXPECT_TRUE(shown == expected);
}

TEST_F(TensorVideo, SaysWhatIsWrong) {
  const std::string infer = "tensorconvert ! infer model=" + model_ + " ! ";
  for (const auto& [description, text] :
       {std::pair(infer + "tensorvideo tensor=brightness ! ", "is not a picture"),
        {infer + "tensorvideo ! video/x-raw,width=10 ! ", "does not take 64x64"},
        {"tensorvideo ! ", "without tensors"}}) {
    FedPipeline pipeline(description + kSink);
    pipeline.feed_markers(kSize);
    pipeline.finish();
    EXPECT_THAT(pipeline.errors(), ::testing::ElementsAre(::testing::HasSubstr(text)));
  }
}

}  // namespace
}  // namespace sinew::test
