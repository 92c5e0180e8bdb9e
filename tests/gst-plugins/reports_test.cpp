// What elements tell an application: error codes, refusals, statistics and the debug log.

#include <atomic>

#include "core/base/file.h"
#include "tests/gst-plugins/marker_fixture.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kSmallBall =
    "videotestsrc pattern=ball num-buffers=12 ! video/x-raw,width=96,height=64 ! ";

using Reports = MarkerTest;

std::string text_of(const Pipeline& pipeline, const char* element, const char* property) {
  g_auto(GValue) value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(pipeline.element(element)), property, &value);
  g_autofree char* text =
      G_VALUE_HOLDS_STRING(&value) ? g_value_dup_string(&value) : gst_value_serialize(&value);
  return text ? text : "";
}

TEST_F(Reports, EachKindOfErrorHasItsDomainAndCode) {
  write_file_atomically(folder_ / "text.onnx", "not a model");
  const std::string detect = "videotestsrc ! posedetect model=";
  for (const auto& [elements, domain, code] : std::vector<std::tuple<std::string, GQuark, int>>{
           {detect + (folder_ / "absent.onnx"), GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND},
           {concat("videotestsrc ! tensorconvert ! infer model=", folder_ / "absent.onnx"),
            GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND},
           {detect + (folder_ / "text.onnx"), GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ},
           {detect + model_ + " std=0", GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS},
           {concat("videotestsrc ! video/x-raw,width=40000,height=2 ! posedetect model=", model_),
            GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT},
           {"videotestsrc ! poseparse", GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION}}) {
    const Pipeline pipeline(elements + " ! fakesink");
    pipeline.set_state(GST_STATE_PLAYING);
    const gst::Message message(
        gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), 300 * GST_SECOND, GST_MESSAGE_ERROR));
    ASSERT_TRUE(message) << elements;
    g_autoptr(GError) error = nullptr;
    gst_message_parse_error(message.get(), &error, nullptr);
    EXPECT_TRUE(g_error_matches(error, domain, code)) << elements << ": " << error->message;
  }
}

TEST_F(Reports, ABadValueSetWhilePlayingIsRefusedAndTheStreamGoesOn) {
  const std::string by_hand = chain();
  const std::string whole = concat("posedetect name=detect model=", model_, " ! ");
  for (const auto& [owner, property, value, reason] :
       std::vector<std::array<const char*, 4>>{{"convert", "std", "0", "zero"},
                                               {"convert", "mean", "1,2", "one number or three"},
                                               {"convert", "input", "picture", "one of: image"},
                                               {"infer", "outputs", "nose", "'nose'"},
                                               {"infer", "input-size", "big", "input-size=385x257"},
                                               {"infer", "input-size", "32x32", "64"},
                                               {"infer", "model", "absent.onnx", "absent.onnx"}}) {
    for (const auto& [elements, name] : {std::pair(by_hand, owner), {whole, "detect"}}) {
      SCOPED_TRACE(concat(name, " ", property, "=", value));
      Pipeline pipeline(concat(kSmallBall, "identity name=first ! ", elements, kSink));
      const auto& sets = pipeline.collect_poses("sink");
      const std::string before = text_of(pipeline, name, property);
      pipeline.watch("first", [&, name = name, property = property, value = value](GstBuffer* frame) {
        if (GST_BUFFER_OFFSET(frame) == 4) pipeline.set(name, property, value);
      });
      pipeline.run_or_throw();
      ASSERT_EQ(sets.size(), 12u);
      for (const PoseSet& set : sets) EXPECT_EQ(set.poses.size(), 1u);
      EXPECT_THAT(pipeline.warnings(), ElementsAre(AllOf(HasSubstr(reason), HasSubstr("Carrying on"))));
      EXPECT_EQ(text_of(pipeline, name, property), before);
    }
  }
}

TEST_F(Reports, ATensorThatCannotBeGivenEndsNoPlayingStream) {
  for (const auto& [consumer, property, value, reason] : std::vector<std::array<const char*, 4>>{
           {"tensorjson tensors=heatmaps", "tensors", "nose", "'nose'"},
           {"tensorvideo tensor=heatmaps", "tensor", "nose", "'nose'"},
           {"tensorvideo tensor=heatmaps", "tensor", "brightness", "not a picture"},
           {"tensorvideo tensor=heatmaps", "std", "1,2", "one number or three"}}) {
    SCOPED_TRACE(concat(property, "=", value));
    Pipeline pipeline(
        concat(kSmallBall, "tensorconvert ! infer model=", model_, " ! ", consumer, " name=last ! ", kSink));
    std::atomic<int> outputs = 0;
    pipeline.watch("sink", [&, property = property, value = value](GstBuffer*) {
      if (++outputs == 2) pipeline.set("last", property, value);
    });
    pipeline.run_or_throw();
    EXPECT_GE(outputs, 6);
    EXPECT_THAT(pipeline.warnings(), ElementsAre(HasSubstr(reason)));
    EXPECT_NE(text_of(pipeline, "last", property), value);
  }
}

TEST_F(Reports, WantingMasksOfAModelWithNoneIsOneWarning) {
  Pipeline pipeline(concat(kSmallBall, chain(), "poseoverlay draw-mask=true ! ", kSink));
  pipeline.run_or_throw();
  EXPECT_THAT(pipeline.warnings(), ElementsAre(HasSubstr("gives none")));
}

TEST_F(Reports, AFinderWithNoSecondStageIsOneWarning) {
  Pipeline pipeline(concat(kSmallBall, "tensorconvert ! infer model=", write_centre_detector(folder_),
                           " ! poseparse ! ", kSink));
  pipeline.run_or_throw();
  EXPECT_THAT(pipeline.warnings(), ElementsAre(HasSubstr("only finds people")));
}

TEST_F(Reports, StatisticsPileUpOnNoBusButKeepComingToOneThatIsRead) {
  for (const bool is_read : {false, true}) {
    Pipeline pipeline(concat("videotestsrc is-live=true ! video/x-raw,width=96,height=64,framerate=200/1 ! ",
                             chain("", "stats-interval=1"), kSink));
    GstBus* bus = GST_ELEMENT_BUS(pipeline.get());
    int messages = 0;
    // As an application may, this keeps each message until it has the next.
    gst::Message last;
    const auto read = [&] {
      while (GstMessage* message = gst_bus_pop_filtered(bus, GST_MESSAGE_ELEMENT)) {
        last.reset(message);
        ++messages;
      }
    };
    pipeline.set_state(GST_STATE_PLAYING);
    wait_until(
        [&] {
          if (is_read) read();
          return pipeline.stat("infer", "frames-seen") >= 40 && (!is_read || messages >= 5);
        },
        [] { return "no statistics"; });
    if (is_read) continue;
    pipeline.set_state(GST_STATE_PAUSED);
    read();
    EXPECT_EQ(messages, 1);
  }
}

TEST_F(Reports, TheDebugLogTellsTheStoryOfAStream) {
  struct Log {
    std::mutex mutex;
    std::string text;
  } log;
  const auto note = +[](GstDebugCategory*, GstDebugLevel, const char*, const char*, int, GObject*,
                        GstDebugMessage* message, gpointer data) {
    const std::lock_guard lock(static_cast<Log*>(data)->mutex);
    static_cast<Log*>(data)->text += concat(gst_debug_message_get(message), "\n");
  };
  Pipeline pipeline(concat(kSmallBall, "posedetect backend=cpu model=", model_, " ! ", kSink));
  gst_debug_remove_log_function(gst_debug_log_default);
  gst_debug_add_log_function(note, &log, nullptr);
  gst_debug_set_threshold_for_name("sinew*", GST_LEVEL_DEBUG);
  pipeline.run();
  gst_debug_unset_threshold_for_name("sinew*");
  gst_debug_remove_log_function(note);
  gst_debug_add_log_function(gst_debug_log_default, nullptr, nullptr);
  EXPECT_THAT(pipeline.errors(), IsEmpty());
  for (const std::string& part :
       {std::string("caps event"), concat("planned ", model_, " at 64x64 on cpu"), std::string("is inferred"),
        std::string("1 people"), std::string("eos event")})
    EXPECT_THAT(log.text, HasSubstr(part));
}

}  // namespace
}  // namespace sinew::test
