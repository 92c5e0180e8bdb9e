// Modes, timing, flushes and state changes.

#include <atomic>

#include "tests/gst-plugins/marker_fixture.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kBall = "videotestsrc name=source pattern=ball ";
constexpr const char* kSmall = " ! video/x-raw,format=NV12,width=96,height=64,framerate=30/1 ! ";

class Flow : public MarkerTest {
 protected:
  static void wait_until(const std::function<bool()>& condition) {
    test::wait_until(condition, [] { return "the pipeline has got no further"; });
  }

  std::string json_of(const std::string& elements, int frames) {
    Pipeline pipeline(concat(kBall, "num-buffers=", frames, kSmall, elements, "posejson ! ", kSink));
    std::string lines;
    pipeline.watch("sink", [&](GstBuffer* line) { lines += bytes_of(line); });
    pipeline.run_or_throw();
    return lines;
  }
};

TEST_F(Flow, EveryFrameLeavesWithItsOwnResult) {
  for (const int count : {0, 1, 25}) {
    Pipeline pipeline(concat(kBall, "num-buffers=", count, kSmall, chain(), kSink));
    std::vector<bool> own;
    pipeline.watch("sink", [&](GstBuffer* frame) {
      own.push_back(gst::find<gst::PoseMeta>(frame)->poses->source_pts == Time(frame->pts));
      EXPECT_EQ(gst::find<gst::TensorMeta>(frame), nullptr) << "nobody asked for the tensors";
      EXPECT_EQ(gst::find<gst::InputMeta>(frame), nullptr);
    });
    pipeline.run_or_throw();
    EXPECT_EQ(own, std::vector<bool>(count, true));
    EXPECT_EQ(pipeline.stat("infer", "frames-inferred"), count);
    EXPECT_EQ(pipeline.stat_text("infer", "mode"), "every-frame");
    EXPECT_THAT(pipeline.element_messages(), Contains("sinew-stats"));
  }
}

TEST_F(Flow, ResultsRepeatExactlyWithOrWithoutQueues) {
  const std::string direct = json_of(concat("tensorconvert ! infer model=", model_, " ! poseparse ! "), 20);
  EXPECT_THAT(direct, HasSubstr("keypoints"));
  EXPECT_EQ(
      json_of(concat("tensorconvert ! queue ! infer model=", model_, " ! queue ! poseparse ! queue ! "), 20),
      direct);
}

TEST_F(Flow, IntervalAndMaxRateSkipFramesButNoFrameBlinks) {
  for (const char* pace : {"interval=3", "max-rate=10"}) {
    FedPipeline pipeline(chain("", pace) + kSink);
    const auto& poses = pipeline.collect_poses("sink");
    pipeline.feed_markers(kSize, 30);
    pipeline.finish();
    ASSERT_EQ(poses.size(), 30u);
    for (size_t i = 0; i < poses.size(); ++i) {
      EXPECT_EQ(poses[i].poses.size(), 1u);
      EXPECT_EQ(poses[i].source_pts, poses[i - i % 3].source_pts);
    }
    EXPECT_EQ(pipeline.stat("infer", "frames-inferred"), 10) << pace;
    EXPECT_EQ(pipeline.stat("infer", "frames-skipped"), 20);
  }
}

TEST_F(Flow, AResultExpiresAtMaxAge) {
  FedPipeline pipeline(chain("", "interval=100", "max-age=110") + kSink);
  const auto& poses = pipeline.collect_poses("sink");
  pipeline.feed_markers(kSize, 6);
  pipeline.finish();
  std::vector<size_t> people;
  for (const PoseSet& set : poses) people.push_back(set.poses.size());
  EXPECT_THAT(people, ElementsAre(1, 1, 1, 1, 0, 0));
}

TEST_F(Flow, LiveFramesAllPassASlowModel) {
  model_ = write_marker_model(folder_, 100);
  Pipeline pipeline(concat(kBall, "is-live=true", kSmall, chain("", "threads=1", "max-age=100000"), kSink));
  const auto& poses = pipeline.collect_poses("sink");
  std::atomic<int> entered = 0;
  std::atomic<int> left = 0;
  pipeline.watch("convert", [&](GstBuffer*) { EXPECT_EQ(entered++, left) << "a frame was held"; });
  pipeline.watch("sink", [&](GstBuffer*) { ++left; });
  pipeline.set_state(GST_STATE_PLAYING);
  wait_until([&] {
    return pipeline.stat("infer", "frames-inferred") >= 4 && pipeline.stat("infer", "frames-skipped") >= 8;
  });
  gst_element_send_event(pipeline.get(), gst_event_new_eos());
  pipeline.run_or_throw();

  EXPECT_EQ(pipeline.stat_text("infer", "mode"), "live");
  const auto has_result = [](const PoseSet& set) { return set.source_pts.has_value(); };
  EXPECT_FALSE(has_result(poses.front()));
  EXPECT_TRUE(std::all_of(std::find_if(poses.begin(), poses.end(), has_result), poses.end(), has_result));
  EXPECT_GT(pipeline.stat("infer", "max-result-age-ms"), 0);
}

TEST_F(Flow, OddTimestampsGiveNoErrorAndNoNaN) {
  FedPipeline pipeline(
      concat("tensorconvert ! infer model=", model_, " ! poseparse ! poseoverlay ! ", kSink));
  const auto& poses = pipeline.collect_poses("sink");
  pipeline.set_caps(marker_caps(kSize));
  const std::vector<GstClockTime> times{GST_CLOCK_TIME_NONE, 0, 0, GST_SECOND, GST_CLOCK_TIME_NONE, 5, 5,
                                        1000 * GST_SECOND,   1};
  for (const GstClockTime pts : times) pipeline.feed(marker_frame(kSize, usual_markers(kSize)), pts);
  pipeline.finish();
  EXPECT_THAT(pipeline.errors(), IsEmpty());
  ASSERT_EQ(poses.size(), times.size());
  for (const PoseSet& set : poses) EXPECT_LT(marker_error(set, usual_markers(kSize)), 0.5);
}

TEST_F(Flow, NoPoseSurvivesASeek) {
  for (const char* mode : {"mode=live", "mode=every-frame interval=4"}) {
    Pipeline pipeline(concat(kBall, kSmall, chain("", mode, "max-age=100000000"), kSink));
    constexpr Time kTarget = 100000s;
    std::atomic<int> before = 0;
    std::atomic<int> after = 0;
    pipeline.watch("sink", [&](GstBuffer* frame) {
      const std::optional<Time> source = gst::find<gst::PoseMeta>(frame)->poses->source_pts;
      if (!source) return;
      EXPECT_EQ(*source >= kTarget, Time(frame->pts) >= kTarget);
      ++(*source >= kTarget ? after : before);
    });
    pipeline.set_state(GST_STATE_PLAYING);
    wait_until([&] { return before > 5; });
    ASSERT_TRUE(
        gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, kTarget.count()));
    wait_until([&] { return after > 5; });
    pipeline.set_state(GST_STATE_NULL);
  }
}

TEST_F(Flow, EveryFrameModeDeclaresTheFramesAndTimeThatItHolds) {
  Pipeline pipeline(concat(kBall, "is-live=true", kSmall, chain("", "mode=every-frame"), kSink));
  pipeline.set_state(GST_STATE_PLAYING);
  wait_until([&] { return pipeline.stat("infer", "frames-seen") >= 2; });
  const auto latency_after = [&](const char* name) {
    const gst::Query query(gst_query_new_latency());
    const gst::Object<GstPad> pad(gst_element_get_static_pad(pipeline.element(name), "src"));
    GstClockTime min = 0;
    if (gst_pad_query(pad.get(), query.get())) gst_query_parse_latency(query.get(), nullptr, &min, nullptr);
    return min;
  };
  EXPECT_GT(latency_after("infer"), latency_after("convert"));

  const gst::Caps caps(gst_caps_from_string(marker_caps({96, 64}, "NV12").c_str()));
  const gst::Query allocation(gst_query_new_allocation(caps.get(), true));
  const gst::Object<GstPad> pad(gst_element_get_static_pad(pipeline.element("convert"), "sink"));
  ASSERT_TRUE(gst_pad_query(pad.get(), allocation.get()));
  guint min_buffers = 0;
  gst_query_parse_nth_allocation_pool(allocation.get(), 0, nullptr, nullptr, &min_buffers, nullptr);
  EXPECT_EQ(min_buffers, 2u);
}

TEST_F(Flow, TheModelChangesWhilePlayingAndABadOneIsOnlyAWarning) {
  const std::string heavier = write_marker_model(folder_, 1);
  Pipeline pipeline(concat(kBall, "num-buffers=30", kSmall, chain(), kSink));
  const auto& poses = pipeline.collect_poses("sink");
  int frame = 0;
  pipeline.watch("convert", [&](GstBuffer*) {
    if (++frame == 10) pipeline.set("infer", "model", heavier);
    if (frame == 20) pipeline.set("infer", "model", folder_ / "absent.onnx");
  });
  pipeline.run_or_throw();
  EXPECT_EQ(
      std::count_if(poses.begin(), poses.end(), [](const PoseSet& set) { return set.poses.size() == 1; }),
      30);
  EXPECT_EQ(pipeline.stat_text("infer", "model"), heavier);
  EXPECT_THAT(pipeline.warnings(), ElementsAre(HasSubstr("absent.onnx")));
}

}  // namespace
}  // namespace sinew::test
