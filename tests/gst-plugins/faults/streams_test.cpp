// How streams start, stall, fail and end, on every back end and in every kind of memory.

#include <atomic>
#include <filesystem>
#include <thread>

#include "tests/gst-plugins/faults/platform.h"
#include "tests/support/environment.h"
#include "tests/support/instrumentation.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string ball(const std::string& properties = "") {
  return concat("videotestsrc name=source pattern=ball ", properties,
                " ! video/x-raw,format=NV12,width=96,height=64,framerate=100/1 ! ");
}

const PoseSet& poses_on(GstBuffer* frame) { return *gst::find<gst::PoseMeta>(frame)->poses; }

void await(const char* what, const std::function<bool()>& condition) {
  wait_until(condition, [&] { return concat("waited in vain for ", what); });
}

/// A pool or one of malloc's caches may grow now and then. A leak shows from every reading to the next.
ptrdiff_t steady_growth(std::span<const size_t> readings) {
  ptrdiff_t least = PTRDIFF_MAX;
  for (size_t i = 1; i < readings.size(); ++i)
    least = std::min(least, static_cast<ptrdiff_t>(readings[i] - readings[i - 1]));
  return least;
}

class Streams : public PlatformTest {
 protected:
  /// While it lives, other pipelines share its session and need not compile the kernels again.
  std::unique_ptr<Pipeline> keep_model_open() const {
    auto keeper = std::make_unique<Pipeline>(ball("num-buffers=1") + upload_and_chain() + kSink);
    keeper->set_state(GST_STATE_PLAYING);
    keeper->wait();
    return keeper;
  }
};

TEST_P(Streams, EachFrameGetsItsResultAndARestartGivesTheSame) {
  const auto keeper = keep_model_open();
  Pipeline pipeline(ball() + upload_and_chain("", "smoothing=true") + "posejson name=json ! " + kSink);
  std::vector<std::string> lines;
  pipeline.watch("json", [](GstBuffer* frame) { EXPECT_EQ(poses_on(frame).source_pts, Time(frame->pts)); });
  pipeline.watch("sink", [&](GstBuffer* line) { lines.push_back(bytes_of(line)); });
  std::vector<std::string> longest;
  for (const size_t count : {12, 0, 1, 12}) {
    pipeline.set("source", "num-buffers", concat(count));
    lines.clear();
    pipeline.run_or_throw();
    if (count == 1) pipeline.set_state(GST_STATE_NULL);
    if (longest.empty()) longest = lines;
    ASSERT_EQ(lines.size(), count);
    EXPECT_TRUE(std::equal(lines.begin(), lines.end(), longest.begin()));
  }
  EXPECT_THAT(longest.back(), HasSubstr("keypoints"));
}

TEST_P(Streams, ASourcePoolOfTwoAndOddTimestampsAreNoTrouble) {
  FedPipeline pipeline(upload_and_chain("", "smoothing=true") + "poseoverlay ! " + kSink +
                       " enable-last-sample=false");
  const auto& poses = pipeline.collect_poses("sink");
  const gst::Object<GstBufferPool> pool(gst_buffer_pool_new());
  const std::string pixels = bytes_of(marker_frame(kSize, usual_markers(kSize)).get());
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, nullptr, pixels.size(), 2, 2);
  gst_buffer_pool_set_config(pool.get(), config);
  gst_buffer_pool_set_active(pool.get(), true);

  pipeline.set_caps(marker_caps(kSize, "RGBA"));
  constexpr GstClockTime kNone = GST_CLOCK_TIME_NONE;
  const std::vector<GstClockTime> times{kNone, 0, 0, GST_SECOND, kNone, kNone, 5, 5, 1000 * GST_SECOND,
                                        1,     2, 1};
  for (const GstClockTime pts : times) {
    GstBuffer* frame = nullptr;
    GstBufferPoolAcquireParams at_once{.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT};
    await("a frame to return", [&] {
      return frame || gst_buffer_pool_acquire_buffer(pool.get(), &frame, &at_once) == GST_FLOW_OK;
    });
    gst_buffer_fill(frame, 0, pixels.data(), pixels.size());
    pipeline.feed(gst::Buffer(frame), pts);
  }
  pipeline.finish();
  gst_buffer_pool_set_active(pool.get(), false);
  EXPECT_THAT(pipeline.errors(), IsEmpty());
  ASSERT_EQ(poses.size(), times.size());
  for (const PoseSet& set : poses) EXPECT_LT(marker_error(set, usual_markers(kSize)), 0.5);
}

TEST_P(Streams, AnErrorAtAnyStageEndsTheStream) {
  const auto keeper = keep_model_open();
  using Fault = std::function<void(GstBuffer*)>;
  const Fault crop_outside = [](GstBuffer* frame) {
    GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(frame);
    crop->width = crop->height = 1000;
  };
  const Fault lose_input = [](GstBuffer* frame) { gst::detach(frame, gst::find<gst::InputMeta>(frame)); };
  const Fault lose_tensors = [](GstBuffer* frame) { gst::detach(frame, gst::find<gst::TensorMeta>(frame)); };
  const Fault lose_poses = [](GstBuffer* frame) { gst::detach(frame, gst::find<gst::PoseMeta>(frame)); };
  for (const auto& [stage, fault, reason] : std::vector<std::tuple<const char*, Fault, const char*>>{
           {"convert", crop_outside, "reaches outside"},
           {"infer", lose_input, "without an input tensor"},
           {"parse", lose_tensors, "without tensors"},
           {"json", lose_poses, "without poses"}}) {
    for (const char* live : {"is-live=false", "is-live=true"}) {
      Pipeline pipeline(ball(live) + upload_and_chain() + "posejson name=json ! " + kSink + " async=false");
      pipeline.watch(stage, [fault = fault, frames = 0](GstBuffer* frame) mutable {
        if (++frames == 3) fault(frame);
      });
      pipeline.set_state(GST_STATE_PLAYING);
      pipeline.wait();
      await("the end of the stream",
            [&] { return GST_PAD_IS_EOS(pipeline.element("sink")->sinkpads->data); });
      pipeline.set_state(GST_STATE_NULL);
      EXPECT_THAT(pipeline.errors(), ElementsAre(HasSubstr(reason))) << stage << " " << live;
    }
  }
}

TEST_P(Streams, NoPoseSurvivesASeekOrALoop) {
  const auto keeper = keep_model_open();
  for (const char* mode : {"mode=live", "mode=every-frame interval=4"}) {
    Pipeline pipeline(ball() + upload_and_chain(mode, "max-age=2000000000") + kSink + " sync=true");
    std::atomic<int> results = 0;
    std::atomic<Time> start = Time(0);
    pipeline.watch("sink", [&](GstBuffer* frame) {
      const std::optional<Time> source = poses_on(frame).source_pts;
      if (!source) return;
      EXPECT_TRUE(*source <= Time(frame->pts) && Time(frame->pts) - *source < 1000s) << mode;
      results += std::chrono::abs(*source - start.load()) < 1000s;
    });
    pipeline.set_state(GST_STATE_PLAYING);
    for (const Time target : {0s, 2000s, 0s}) {
      if (results > 0) {
        start = target;
        ASSERT_TRUE(
            gst_element_seek_simple(pipeline.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, target.count()));
      }
      await("results", [&, before = results.load()] { return results > before + 2; });
    }
    pipeline.set_state(GST_STATE_NULL);
  }
}

TEST_P(Streams, LiveFramesAllPassASlowModelAndNoBacklogBuildsUp) {
  model_ = write_marker_model(folder_, platform_.is_cpu() ? 40 : 1);
  Pipeline pipeline(ball("is-live=true") + upload_and_chain("threads=1", "max-age=1000000") + kSink);
  std::atomic<int> entered = 0;
  std::atomic<int> left = 0;
  int results = 0;
  std::optional<Time> newest;
  Time arrival{0};
  pipeline.watch("convert", [&](GstBuffer*) { EXPECT_EQ(entered++, left) << "a frame was held"; });
  pipeline.watch("sink", [&](GstBuffer* frame) {
    ++left;
    const std::optional<Time> source = poses_on(frame).source_pts;
    if (source == newest) return;
    // So a result is never older than two inferences.
    EXPECT_GE(source, arrival) << "this frame was waiting while the one before was inferred";
    newest = source;
    arrival = Time(frame->pts);
    if (++results == 3) gst_element_post_message(pipeline.get(), gst_message_new_eos(nullptr));
  });
  pipeline.run_or_throw();
  EXPECT_EQ(pipeline.stat_text("infer", "mode"), "live");
  EXPECT_GT(pipeline.stat("infer", "frames-skipped"), 0);
}

TEST_P(Streams, AnInferenceLeftOverFromLiveModeCostsARestartNoFrame) {
  model_ = write_marker_model(folder_, platform_.is_cpu() ? 40 : 1);
  Pipeline pipeline(ball() + upload_and_chain("mode=live") + kSink);
  pipeline.set_state(GST_STATE_PLAYING);
  await("a result", [&] { return pipeline.stat("infer", "frames-inferred") > 0; });
  pipeline.set_state(GST_STATE_READY);

  pipeline.set("infer", "mode", "every-frame");
  pipeline.set("source", "num-buffers", "3");
  pipeline.run_or_throw();
  EXPECT_EQ(pipeline.stat("infer", "frames-inferred"), 3);
}

TEST_P(Streams, AParserInAnotherPipelineSaysThatItCannotWork) {
  Pipeline shower(concat(ball("num-buffers=1"), "testupload ! tensorconvert ! infer model=", model_,
                         " backend=", platform_.backend, " ! tensorvideo name=show tensor=heatmaps ! ",
                         kSink));
  gst::Buffer frame;
  shower.watch("show", [&](GstBuffer* seen) { frame.reset(gst_buffer_copy(seen)); });
  shower.run_or_throw();
  const bool on_host =
      gst::find<gst::TensorMeta>(frame.get())->result.inference->outputs.at(0).tensor.on_host();
  ASSERT_FALSE(on_host && platform_.name == "cuda_memory");

  FedPipeline latecomer(concat("poseparse ! ", kSink));
  const std::vector<PoseSet>& poses = latecomer.collect_poses("sink");
  latecomer.set_caps(marker_caps({96, 64}, "NV12"));
  latecomer.feed(std::move(frame), 0);
  latecomer.finish();
  EXPECT_THAT(latecomer.errors(), IsEmpty());
  ASSERT_EQ(poses.size(), 1u);
  EXPECT_THAT(latecomer.warnings(), ElementsAre(HasSubstr("cannot reach its infer")));
}

TEST_P(Streams, ACameraThatComesBackShowsNoStalePose) {
  FedPipeline pipeline(upload_and_chain("mode=live", "max-age=200 prediction=false") + "poseoverlay ! " +
                       kSink);
  std::mutex mutex;
  std::optional<PoseSet> shown;
  pipeline.watch("sink", [&](GstBuffer* frame) {
    const std::lock_guard lock(mutex);
    shown = poses_on(frame);
  });
  const auto show_until_found = [&](Size size, const Rect& person, GstClockTime pts) {
    const gst::Buffer frame = marker_frame(size, usual_markers(person));
    pipeline.set_caps(marker_caps(size, "RGBA"));
    pipeline.feed(gst::Buffer(gst_buffer_copy(frame.get())), pts);
    await("the person", [&] {
      const std::lock_guard lock(mutex);
      if (!shown) return false;
      if (!shown->poses.empty()) return true;
      shown.reset();
      pipeline.feed(gst::Buffer(gst_buffer_copy(frame.get())), ++pts);
      return false;
    });
    EXPECT_LT(marker_error(*std::exchange(shown, std::nullopt), usual_markers(person)), 1) << pts;
  };
  constexpr Rect kLeft{0, 0, 80, 120};
  constexpr Rect kRight{80, 0, 80, 120};
  show_until_found(kSize, kLeft, 0);
  show_until_found(kSize, kRight, 1000 * GST_SECOND);
  show_until_found({90, 160}, {0, 0, 90, 80}, 1000 * GST_SECOND + GST_MSECOND);
  if (platform_.is_cpu()) {
    // This time its clock starts again, and tells nothing of the stall. The sleep is that stall.
    std::this_thread::sleep_for(700ms);
    show_until_found({90, 160}, {0, 80, 90, 80}, 0);
  }
  pipeline.finish();
  EXPECT_THAT(pipeline.errors(), IsEmpty());
}

// The software drivers and the stand-in take their device memory from the heap.
TEST_P(Streams, MemoryStaysFlatWhilePlaying) {
  const int window = platform_.is_cpu() ? 400 : 15;
  // The ball is taken for a new person in most frames, and it takes a while to forget the first of them.
  const char* pattern = platform_.is_cpu() ? "ball" : "smpte100";
  std::array<size_t, 10> least;
  Pipeline pipeline(ball(concat("pattern=", pattern, " num-buffers=", least.size() * window)) +
                    upload_and_chain("stats-interval=0", "smoothing=true") + "poseoverlay ! " + kSink);
  least.fill(SIZE_MAX);
  int frames = 0;
  pipeline.watch("sink", [&](GstBuffer* frame) {
    EXPECT_EQ(poses_on(frame).poses.size(), 1u);
    size_t& bytes = least.at(frames++ / window);
    bytes = std::min(bytes, heap_in_use());
  });
  pipeline.run_or_throw();
  EXPECT_LT(steady_growth(least), 16 * window) << join(least);
}

/// SINEW_TEST_CYCLES asks for more than the few that a software driver has time for.
TEST_P(Streams, TeardownLeavesNoMemoryThreadsOrDescriptors) {
  const auto entries = [](const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), std::filesystem::directory_iterator());
  };
  const auto play = [&](int times) {
    for (int i = 0; i < times; ++i) {
      Pipeline pipeline(ball("num-buffers=2") + upload_and_chain() + "poseoverlay ! " + kSink);
      pipeline.run_or_throw();
      ASSERT_EQ(pipeline.stat("infer", "frames-inferred"), 2);
    }
    // The blocks that malloc keeps for a driver's threads would count as in use.
    open_store();
  };
  play(3);
  const auto threads = entries("/proc/self/task");
  const auto descriptors = entries("/proc/self/fd");
  const int cycles = number_from("SINEW_TEST_CYCLES", platform_.is_cpu() ? 500 : 5);
  std::array<size_t, 6> heap{heap_in_use()};
  for (size_t& bytes : std::span(heap).subspan(1)) {
    play(cycles / 5);
    bytes = heap_in_use();
  }
  await("threads to end", [&] {
    g_thread_pool_stop_unused_threads();
    return entries("/proc/self/task") <= threads;
  });
  EXPECT_EQ(entries("/proc/self/fd"), descriptors);
  RecordProperty("heap", join(heap));
  // lavapipe loses about 300 bytes each time that it is opened. Under AddressSanitizer each loading of it
  // also adds 69 KB to the C library's table of exit handlers, so there the leak check at exit is the judge.
  if (platform_.backend == "vulkan" && is_sanitized()) return;
  EXPECT_LT(steady_growth(heap), (8 << 10) + (platform_.backend == "vulkan" ? 400 * cycles / 5 : 0))
      << join(heap);
}

INSTANTIATE_TEST_SUITE_P(, Streams, ::testing::ValuesIn(platforms()), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace sinew::test
