#include <cstdlib>
#include <future>

#include "core/base/file.h"
#include "tests/gst-plugins/marker_fixture.h"
#include "tests/support/archive_writer.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

class PoseDetect : public MarkerTest {
 protected:
  PoseDetect() { setenv("SINEW_MODEL_PATH", "", true); }
  ~PoseDetect() override { unsetenv("SINEW_MODEL_PATH"); }

  static std::string detect(const std::string& model, const std::string& more = "") {
    return concat("posedetect name=detect backend=cpu model=\"", model, "\" ", more, " ! ", kSink);
  }

  static std::string format_at(const Pipeline& pipeline, const char* element) {
    const gst::Caps caps(gst_pad_get_current_caps(GST_PAD(pipeline.element(element)->sinkpads->data)));
    return gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "format");
  }
};

/// With the real models, on a photo of one person.
class BlazePoseDetect : public PoseDetect {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_DATA();
    setenv("SINEW_MODEL_PATH", data_path("models").c_str(), true);
  }

  static std::string photo(int frames, bool live = false) {
    return concat("filesrc location=", data_path("expected/blazepose/pose.jpg"),
                  " ! jpegdec ! imagefreeze num-buffers=", frames, " is-live=", live,
                  " ! video/x-raw,framerate=30/1 ! ");
  }

  static std::string content_of(const std::string& model) {
    const std::vector<std::byte> bytes = read_file(data_path("models/" + model));
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  static std::vector<float> first_pose(const std::string& elements) {
    Pipeline pipeline(photo(1) + elements);
    const auto& sets = pipeline.collect_poses("sink");
    pipeline.run_or_throw();
    std::vector<float> numbers;
    for (const Keypoint& joint : sets.at(0).poses.at(0).keypoints)
      numbers.insert(numbers.end(), {joint.x, joint.y});
    return numbers;
  }
};

TEST_F(PoseDetect, ConvertsOnlyTheFormatsThatItMust) {
  for (const auto& [format, converted] :
       {std::pair{"NV12", false}, {"YUY2", false}, {"v210", true}, {"ARGB64", true}}) {
    SCOPED_TRACE(format);
    FedPipeline pipeline(concat("videoconvert ! video/x-raw,format=", format, " ! ", detect(model_)));
    const auto& sets = pipeline.collect_poses("sink");
    std::vector<GstMemory*> memories;
    for (const char* place : {"detect", "sink"})
      pipeline.watch(place, [&](GstBuffer* frame) { memories.push_back(gst_buffer_peek_memory(frame, 0)); });
    pipeline.set_caps(marker_caps(kSize));
    pipeline.set_state(GST_STATE_PLAYING);
    pipeline.feed_markers(kSize);
    pipeline.finish();
    ASSERT_THAT(sets, SizeIs(1));
    EXPECT_LT(marker_error(sets[0], usual_markers(kSize)), 1);
    EXPECT_EQ(memories.at(0) != memories.at(1), converted);
  }
}

TEST_F(PoseDetect, FollowsChangesOfFormat) {
  FedPipeline pipeline(detect(model_));
  const auto& sets = pipeline.collect_poses("sink");
  pipeline.set_state(GST_STATE_PLAYING);
  for (int i = 0; i < 6; ++i) {
    pipeline.set_caps(marker_caps(kSize, i % 2 ? "RGBx" : "r210"));  // both have four bytes a pixel
    pipeline.feed_markers(kSize, 3);
  }
  pipeline.finish();
  ASSERT_THAT(sets, SizeIs(18));
  EXPECT_LT(marker_error(sets.back(), usual_markers(kSize)), 1);
}

TEST_F(PoseDetect, ConvertsToAFormatThatTheNextElementTakes) {
  Pipeline pipeline(concat("videotestsrc num-buffers=2 ! video/x-raw,format=v210 ! posedetect model=", model_,
                           " ! poseoverlay ! video/x-raw,format=I420 ! ", kSink));
  const auto& sets = pipeline.collect_poses("sink");
  pipeline.run_or_throw();
  EXPECT_THAT(sets, SizeIs(2));
}

TEST_F(PoseDetect, LetsASourcePickAFormatThatNeedsNoConverter) {
  Pipeline pipeline("videotestsrc num-buffers=1 ! video/x-raw,format={ARGB64,I420} ! " + detect(model_));
  std::string format;
  pipeline.watch("detect", [&](GstBuffer*) { format = format_at(pipeline, "detect"); });
  pipeline.run_or_throw();
  EXPECT_EQ(format, "I420");
}

TEST_F(PoseDetect, TakesWhateverTensorconvertTakes) {
  Pipeline pipeline("videotestsrc num-buffers=2 ! video/x-bayer ! " + detect(model_));
  pipeline.run_or_throw();
  EXPECT_EQ(pipeline.stat("detect", "frames-inferred"), 2);
  const Pipeline other("tensorconvert name=convert ! fakesink");
  const auto sink_caps = [](GstElement* element) {
    return gst::Caps(gst_pad_template_get_caps(gst_element_get_pad_template(element, "sink")));
  };
  EXPECT_TRUE(gst_caps_is_subset(sink_caps(other.element("convert")).get(),
                                 sink_caps(pipeline.element("detect")).get()));
}

TEST_F(PoseDetect, PassesAllocationQueries) {
  Pipeline pipeline(concat("videotestsrc name=source num-buffers=1 ! posedetect name=detect model=", model_,
                           " ! fakevideosink sync=false"));
  bool may_crop = false;
  pipeline.watch("detect", [&](GstBuffer*) {
    const gst::Object<GstPad> pad(gst_element_get_static_pad(pipeline.element("source"), "src"));
    const gst::Query query(
        gst_query_new_allocation(gst::Caps(gst_pad_get_current_caps(pad.get())).get(), true));
    may_crop = gst_pad_peer_query(pad.get(), query.get()) &&
               gst_query_find_allocation_meta(query.get(), GST_VIDEO_CROP_META_API_TYPE, nullptr);
  });
  pipeline.run_or_throw();
  EXPECT_TRUE(may_crop);
}

TEST_F(PoseDetect, ExplainsABadModelInOneError) {
  write_file_atomically(folder_ / "text.onnx", "not a model");
  setenv("XDG_CACHE_HOME", folder_.path().c_str(), true);
  for (const auto& [model, explanation] : std::vector<std::pair<std::string, std::string>>{
           {"blazepose-full", "Run: sinew fetch blazepose-full"},
           {"blazepose-ful", "blazepose-full, blazepose-lite"},
           {folder_ / "absent.onnx", "absent.onnx"},
           {folder_ / "text.onnx", "text.onnx"},
           {concat(model_, ",", model_), "is not one person detector"}}) {
    Pipeline pipeline("videotestsrc num-buffers=3 ! " + detect(model));
    pipeline.run();
    EXPECT_THAT(pipeline.errors(), ElementsAre(HasSubstr(explanation)));
  }
}

TEST_F(PoseDetect, ChecksANewModelWithoutHoldingUpTheCallerOrLiveFrames) {
  FedPipeline pipeline(detect(model_, "mode=live"));
  std::atomic<int> frames = 0;
  pipeline.watch("sink", [&](GstBuffer*) { ++frames; });
  // The check lasts until its warning has been handled.
  std::promise<void> release;
  const auto hold = +[](GstBus*, GstMessage*, std::promise<void>* until) { until->get_future().wait(); };
  gst_bus_enable_sync_message_emission(GST_ELEMENT_BUS(pipeline.get()));
  g_signal_connect(GST_ELEMENT_BUS(pipeline.get()), "sync-message::warning", G_CALLBACK(hold), &release);

  pipeline.set_caps(marker_caps(kSize));
  pipeline.set("detect", "model", "absent");
  pipeline.feed_markers(kSize, 3);
  wait_until([&] { return frames == 3; }, [] { return "frames wait for the check"; });
  release.set_value();
  g_autofree char* model = nullptr;
  g_object_get(pipeline.element("detect"), "model", &model, nullptr);
  EXPECT_EQ(model, model_);
  pipeline.finish();
  EXPECT_THAT(pipeline.warnings(), ElementsAre(HasSubstr("Carrying on with " + model_)));
}

TEST_F(BlazePoseDetect, FindsTheSameStagesUnderEveryName) {
  const std::string detector = data_path("models/pose_detection.tflite");
  const std::string landmarks = data_path("models/pose_landmark_lite.tflite");
  write_file_atomically(folder_ / "alone.tflite", content_of("pose_landmark_lite.tflite"));
  write_archive(folder_ / "pose.task", ArchiveKind::StoredZip,
                {{"a.tflite", content_of("pose_landmark_lite.tflite")},
                 {"b.tflite", content_of("pose_detection.tflite")}});
  const auto stage = [](const std::string& model) {
    return concat("tensorconvert ! infer backend=cpu model=", model, " ! poseparse ! ");
  };
  const std::vector<float> by_hand = first_pose(stage(detector) + stage(landmarks) + kSink);
  for (const std::string& model :
       {std::string("blazepose-lite"), folder_ / "alone.tflite", folder_ / "pose.task",
        concat(detector, ", ", landmarks), concat(landmarks, ",", detector)})
    EXPECT_EQ(first_pose(detect(model)), by_hand) << model;
  unsetenv("SINEW_MODEL_PATH");
  EXPECT_EQ(first_pose(detect(landmarks)), by_hand);
}

TEST_F(BlazePoseDetect, RunsTheCatalogsOtherModels) {
  for (const char* model : {"movenet-lightning-int8", "posenet-int8", "bodypix"})
    EXPECT_THAT(first_pose(detect(model)), SizeIs(2 * 17)) << model;
}

TEST_F(BlazePoseDetect, GivesEachStageTheSettingsThatAreMeantForIt) {
  const std::string by_hand = concat(
      "tensorconvert tiles=2 fit=crop ! infer backend=cpu model=", data_path("models/pose_detection.tflite"),
      " ! poseparse ! tensorconvert mean=10 ! infer backend=cpu model=blazepose-lite ! poseparse ! ", kSink);
  const std::vector<float> found = first_pose(detect("blazepose-lite", "tiles=2 fit=crop mean=10"));
  EXPECT_EQ(found, first_pose(by_hand));
  EXPECT_NE(found, first_pose(detect("blazepose-lite", "tiles=2 fit=crop")));
  EXPECT_NE(found, first_pose(detect("blazepose-lite", "mean=10")));
}

TEST_F(BlazePoseDetect, TakesTheBestInstalledModelThatGivesWhatIsWantedAtTheStart) {
  const std::string both = concat(data_path("models"), ":", data_path("modern"));
  for (const auto& [folders, overlay, model] :
       std::vector<std::array<std::string, 3>>{{both, "", "rtmpose"},
                                               {both, "draw-mask=true", "pose_landmark_full"},
                                               {data_path("models"), "", "pose_landmark_full"}}) {
    setenv("SINEW_MODEL_PATH", folders.c_str(), true);
    Pipeline pipeline(concat(photo(4), "posedetect name=detect ! queue ! poseoverlay name=overlay ", overlay,
                             " ! ", kSink));
    const auto& sets = pipeline.collect_poses("sink");
    pipeline.watch("sink", [&](GstBuffer*) { pipeline.set("overlay", "draw-mask", "false"); });
    pipeline.run_or_throw();
    EXPECT_THAT(pipeline.stat_text("detect", "model"), HasSubstr(model));
    EXPECT_THAT(pipeline.infos(),
                ElementsAre(HasSubstr(model == "rtmpose" ? "rtmpose-s" : "blazepose-full")));
    EXPECT_THAT(sets.at(0).poses, SizeIs(1));
    EXPECT_THAT(sets.at(0).masks, SizeIs(overlay.empty() ? 0 : 1));
  }
}

TEST_F(BlazePoseDetect, ReportsBothStagesAsOne) {
  Pipeline pipeline(photo(8) + detect("blazepose-lite", "stats-interval=0"));
  pipeline.run_or_throw();
  EXPECT_THAT(pipeline.stat_text("detect", "model"), HasSubstr("pose_landmark_lite"));
  EXPECT_EQ(pipeline.stat("detect", "frames-inferred"), 8);
  EXPECT_THAT(pipeline.stat("detect", "detector-frames-inferred"), AllOf(::testing::Gt(0), ::testing::Lt(8)));
  EXPECT_THAT(pipeline.element_messages(), ElementsAre("sinew-stats"));
}

TEST_F(BlazePoseDetect, LeavesOutTheDetectorWhenRegionsComeFromUpstream) {
  Pipeline pipeline(photo(1) + detect("blazepose-lite", "roi-type=person"));
  pipeline.run_or_throw();
  EXPECT_THROW(pipeline.stat("detect", "detector-frames-inferred"), Error);
}

TEST_F(BlazePoseDetect, ChangesModelWithoutDroppingAFrame) {
  const std::vector<std::string> models{"blazepose-lite", "movenet-lightning-int8", "blazepose-full",
                                        "absent",         "blazepose-lite",         "bodypix"};
  constexpr size_t kFramesEach = 4;
  for (const char* mode : {"mode=every-frame", "mode=live"}) {
    Pipeline pipeline(photo(kFramesEach * models.size()) + "identity name=before ! " +
                      detect(models[0], mode));
    size_t frames = 0;
    pipeline.watch("before", [&](GstBuffer*) {
      if (frames % kFramesEach == 0) pipeline.set("detect", "model", models[frames / kFramesEach]);
      // Reading it waits for the check, which the next change could otherwise overtake.
      g_autofree char* model = nullptr;
      if (++frames % kFramesEach == 0) g_object_get(pipeline.element("detect"), "model", &model, nullptr);
    });
    std::vector<GstClockTime> times;
    pipeline.watch("sink", [&](GstBuffer* frame) { times.push_back(GST_BUFFER_PTS(frame)); });
    const auto& sets = pipeline.collect_poses("sink");
    pipeline.run_or_throw();

    ASSERT_THAT(sets, SizeIs(kFramesEach * models.size())) << mode;
    EXPECT_TRUE(std::is_sorted(times.begin(), times.end()));
    EXPECT_THAT(pipeline.warnings(), ElementsAre(HasSubstr("Carrying on with blazepose-full")));
    if (pipeline.stat_text("detect", "mode") == "live") continue;
    std::vector<size_t> joints;
    for (size_t i = 1; i < sets.size(); i += kFramesEach)
      joints.push_back(sets[i].poses.at(0).keypoints.size());
    EXPECT_THAT(joints, ElementsAre(33, 17, 33, 33, 33, 17));
  }
}

}  // namespace
}  // namespace sinew::test
