// What befalls a pipeline that nobody watches: input past the limits, a full disk, and branches that leave.

#include <atomic>
#include <filesystem>
#include <thread>

#include "core/base/limits.h"
#include "tests/gst-plugins/marker_fixture.h"
#include "tests/support/graph_builder.h"
#include "tests/support/instrumentation.h"
#include "tests/support/onnx_writer.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Incidents : public MarkerTest {
 protected:
  /// Feeds one frame, and returns when `infer` has no more to do with it.
  static void pass_frame(FedPipeline& pipeline) {
    const double seen = pipeline.stat("infer", "frames-seen");
    pipeline.feed_markers(kSize);
    wait_until([&] { return pipeline.stat("infer", "frames-seen") > seen; },
               [] { return "a frame is stuck"; });
    drain(pipeline);
  }

  static void drain(const Pipeline& pipeline) {
    gst_pad_peer_query(GST_PAD(pipeline.element("source")->srcpads->data),
                       gst::Query(gst_query_new_drain()).get());
  }

  static GstElement* add_branch(const Pipeline& pipeline, const std::string& elements) {
    GstElement* branch = gst_parse_bin_from_description(elements.c_str(), true, nullptr);
    gst_bin_add(GST_BIN(pipeline.get()), branch);
    gst_element_sync_state_with_parent(branch);
    gst_element_link(pipeline.element("t"), branch);
    return branch;
  }

  static void remove_branch(const Pipeline& pipeline, GstElement* branch) {
    const gst::Object<GstPad> outlet(gst_pad_get_peer(GST_PAD(branch->sinkpads->data)));
    gst_element_release_request_pad(pipeline.element("t"), outlet.get());
    gst_element_set_state(branch, GST_STATE_NULL);
    gst_bin_remove(GST_BIN(pipeline.get()), branch);
  }

  /// Nothing waits for a sink to preroll.
  static constexpr const char* kEnd = "fakesink async=false enable-last-sample=false";
};

TEST_F(Incidents, FramesOverTheLimitAreRefusedBeforeAnythingIsAllocated) {
  const std::string over = concat("are over the limit of ", kMaxFrameSide, " pixels a side");
  const std::string detect = concat("posedetect model=", model_, " ! ");
  for (const auto& [elements, caps, reason] : std::vector<std::array<std::string, 3>>{
           {chain(), marker_caps({kMaxFrameSide + 1, 2000}), "32769x2000 " + over},
           {chain(), marker_caps({100000, 100000}, "NV12"), "100000x100000 " + over},
           {detect, marker_caps({2000, kMaxFrameSide + 1}), over},
           {detect, marker_caps({2000, kMaxFrameSide + 1}, "ARGB64"), over},
           {"poseoverlay ! ", marker_caps({kMaxFrameSide + 1, 2000}), over},
           {"posejson ! ", marker_caps({kMaxFrameSide + 1, 2000}), over}}) {
    SCOPED_TRACE(elements + caps);
    FedPipeline pipeline(elements + kEnd);
    const size_t before = heap_in_use();
    pipeline.set_caps(caps);
    pipeline.feed(gst::Buffer(gst_buffer_new()));
    pipeline.wait();
    const gst::Query pools(
        gst_query_new_allocation(gst::Caps(gst_caps_from_string(caps.c_str())).get(), true));
    EXPECT_FALSE(gst_pad_peer_query(GST_PAD(pipeline.element("source")->srcpads->data), pools.get()));
    EXPECT_LT(heap_in_use(), before + (8 << 20));
    EXPECT_THAT(pipeline.errors(), ElementsAre(HasSubstr(reason)));
  }
}

TEST_F(Incidents, AFrameAtTheLimitPassesAndAMetaCannotGetRoundIt) {
  for (const int width : {kMaxFrameSide, kMaxFrameSide + 1}) {
    FedPipeline pipeline(chain() + "poseoverlay ! " + kSink);
    gst::Buffer frame(gst_buffer_new_allocate(nullptr, 4 * width, nullptr));
    gst_buffer_memset(frame.get(), 0, 255, 4 * width);
    gst_buffer_add_video_meta(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_RGBx, width, 1);
    GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(frame.get());
    std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple(0, 0, kMaxFrameSide, 1);
    pipeline.set_caps(marker_caps({kMaxFrameSide, 1}));
    pipeline.feed(std::move(frame));
    pipeline.finish();
    EXPECT_EQ(pipeline.stat("infer", "frames-inferred"), width == kMaxFrameSide);
    EXPECT_EQ(pipeline.errors().size(), width != kMaxFrameSide);
    EXPECT_THAT(pipeline.errors(), Each(HasSubstr("32769x1 are over the limit")));
  }
}

TEST_F(Incidents, TooManyPeopleAreRefused) {
  GraphBuilder graph;
  graph.output(graph.node("Relu", {graph.input("image", {1, 256, 256, 3})}), "same");
  write_onnx(folder_ / "large.onnx", graph.graph());
  for (const auto& [regions, reason] :
       {std::pair(kMaxPeople + 1, "10001 regions of type person, which is over the limit of 10000"),
        {kMaxPeople, "over the limit of 2147483648 bytes"}}) {
    FedPipeline pipeline(
        concat("tensorconvert roi-type=person ! infer model=", folder_ / "large.onnx", " ! ", kSink));
    gst::Buffer frame = marker_frame(kSize, {});
    for (int i = 0; i < regions; ++i)
      gst_buffer_add_video_region_of_interest_meta(frame.get(), "person", i % 101, i / 101, 50, 50);
    pipeline.set_caps(marker_caps(kSize));
    pipeline.feed(std::move(frame));
    pipeline.finish();
    EXPECT_THAT(pipeline.errors(), ElementsAre(HasSubstr(reason)));
  }
}

TEST_F(Incidents, AFullDiskEndsTheStreamWithTheSinksOwnError) {
  for (const char* live : {"false", "true"}) {
    for (const char* output : {"posejson", "poseoverlay ! queue"}) {
      Pipeline pipeline(concat("videotestsrc is-live=", live, " ! ", chain(), output,
                               " ! filesink location=/dev/full buffer-mode=unbuffered"));
      pipeline.run();
      ASSERT_FALSE(pipeline.errors().empty());
      EXPECT_THAT(pipeline.errors().front(), HasSubstr("No space left"));
      // GStreamer's sources and queues say this after any failure downstream.
      EXPECT_THAT(std::vector(pipeline.errors().begin() + 1, pipeline.errors().end()),
                  Each(HasSubstr("Internal data stream error")));
    }
  }
}

TEST_F(Incidents, ModelPathsMayHaveSpacesAndAccents) {
  const ScratchFolder made;
  const std::string folder = folder_ / "mes modèles d'été";
  write_following_marker_model(made);
  write_centre_detector(made);
  std::filesystem::copy(made.path(), folder);
  const std::string follower = folder + "/following.onnx";
  for (const auto& [elements, model] :
       {std::pair("tensorconvert ! infer name=infer ! poseparse ! ", follower),
        {"posedetect name=infer ! ", follower},
        {"posedetect name=infer ! ", concat(folder, "/detector.onnx, ", follower)}}) {
    FedPipeline pipeline(concat(elements, kSink));
    pipeline.set("infer", "model", model);
    const auto& poses = pipeline.collect_poses("sink");
    pipeline.feed_markers(kSize);
    pipeline.finish();
    ASSERT_THAT(pipeline.errors(), IsEmpty());
    EXPECT_LT(marker_error(poses.at(0), usual_markers(kSize)), 1);
    EXPECT_EQ(pipeline.stat_text("infer", "model"), follower);
  }
}

TEST_F(Incidents, AClockThatLeapsToAndFroStillLetsResultsExpire) {
  FedPipeline pipeline(chain("", "interval=3") + kSink);
  const auto& poses = pipeline.collect_poses("sink");
  pipeline.set_caps(marker_caps(kSize));
  for (int i = 0; i < 24; ++i)
    pipeline.feed(marker_frame(kSize, usual_markers(kSize)), i % 3 == 2 ? 1ull << 61 : 0);
  pipeline.finish();
  ASSERT_EQ(poses.size(), 24u);
  for (size_t i = 0; i < poses.size(); ++i) EXPECT_EQ(poses[i].poses.size(), i % 3 != 2) << i;
  EXPECT_LE(pipeline.stat("infer", "max-result-age-ms"), 3601e3);
}

TEST_F(Incidents, WhatARemovedBranchWantedIsNoLongerComputed) {
  for (const std::string& trunk :
       {chain() + "tee name=t ! ",
        concat("tensorconvert ! infer name=infer model=", model_, " ! tee name=t ! poseparse ! ")}) {
    FedPipeline pipeline(trunk + kEnd);
    pass_frame(pipeline);
    std::atomic<size_t> tensors = 0;
    pipeline.watch("t", [&](GstBuffer* frame) {
      const auto* meta = gst::find<gst::TensorMeta>(frame);
      tensors = meta ? meta->result.inference->outputs.size() : 1;
    });
    GstElement* branch = add_branch(pipeline, concat("tensorjson tensors=brightness ! ", kEnd));
    for (int i = 0; i < 3; ++i) pass_frame(pipeline);
    EXPECT_EQ(tensors, 2u);
    remove_branch(pipeline, branch);
    for (int i = 0; i < 3; ++i) pass_frame(pipeline);
    EXPECT_EQ(tensors, 1u);
    pipeline.finish();
    EXPECT_THAT(pipeline.errors(), IsEmpty());
  }
}

TEST_F(Incidents, TheOnlyModelMayLeaveATeeAndAnotherComeLater) {
  FedPipeline pipeline(concat("tensorconvert ! tee name=t ! ", kEnd, " name=sink"));
  std::atomic<int> frames = 0;
  pipeline.watch("sink", [&](GstBuffer*) { ++frames; });
  for (int round = 0; round < 2; ++round) {
    GstElement* branch =
        add_branch(pipeline, concat("infer name=infer model=", model_, " ! poseparse ! ", kEnd));
    for (int i = 0; i < 3; ++i) pass_frame(pipeline);
    EXPECT_GE(pipeline.stat("infer", "frames-inferred"), 2);
    remove_branch(pipeline, branch);
    const int before = frames;
    pipeline.feed_markers(kSize);
    wait_until([&] { return frames > before; }, [] { return "the other branch has stopped"; });
    drain(pipeline);
  }
  pipeline.finish();
  EXPECT_THAT(pipeline.errors(), IsEmpty());
}

/// ThreadSanitizer sees the fault at once, and a plain build only when it crashes.
TEST_F(Incidents, AllocationQueriesMayArriveWhileElementsStop) {
  Pipeline pipeline(concat("videotestsrc num-buffers=2 ! ", chain(), "poseoverlay ! ", kSink));
  const gst::Object<GstPad> pad(gst_element_get_static_pad(pipeline.element("convert"), "sink"));
  for (int round = 0; round < 20; ++round) {
    pipeline.set_state(GST_STATE_PLAYING);
    pipeline.wait();
    const gst::Caps caps(gst_pad_get_current_caps(pad.get()));
    std::atomic<bool> has_asked = false;
    const std::jthread upstream([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        gst_pad_query(pad.get(), gst::Query(gst_query_new_allocation(caps.get(), true)).get());
        has_asked = true;
        std::this_thread::yield();
      }
    });
    wait_until([&] { return has_asked.load(); }, [] { return "no query was answered"; });
    ASSERT_EQ(pipeline.stat("infer", "frames-inferred"), 2);
    pipeline.set_state(GST_STATE_READY);
  }
  EXPECT_THAT(pipeline.errors(), IsEmpty());
}

}  // namespace
}  // namespace sinew::test
