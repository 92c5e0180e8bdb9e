// poseevents, and what poseoverlay draws beside skeletons, on frames that the tests give their poses.

#include <complex>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <numbers>
#include <optional>

#include "core/motion/angles.h"
#include "core/motion/rules.h"
#include "tests/core/motion/puppet.h"
#include "tests/gst-plugins/marker_fixture.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Size kFrame{320, 180};
constexpr Puppet kSmall{.x = 240, .y = 165, .stature = 140};

class PoseEvents : public MarkerTest {
 protected:
  PoseEvents() { std::ofstream(rules_) << "[door]\ntype=zone\npolygon=0.5,0.1;0.9,0.1;0.9,0.9;0.5,0.9\n"; }

  static std::string caps(const std::string& more = "") {
    return concat("video/x-raw,format=GRAY8,framerate=30/1,width=", kFrame.width, ",height=", kFrame.height,
                  more);
  }

  /// A chessboard of single pixels, in which any blur or paint shows.
  static uint8_t pattern(int x, int y) { return (x + y) % 2 == 0 ? 60 : 200; }

  static void feed(FedPipeline& pipeline, const std::optional<PoseSet>& set, int count = 1) {
    std::string pixels(kFrame.width * kFrame.height, '\0');
    for (int i = 0; i < std::ssize(pixels); ++i)
      pixels[i] = static_cast<char>(pattern(i % kFrame.width, i / kFrame.width));
    const gst::Object<GstPad> pad(gst_element_get_static_pad(pipeline.element("source"), "src"));
    for (int i = 0; i < count; ++i) {
      gst::Buffer frame(gst_buffer_new_memdup(pixels.data(), pixels.size()));
      if (set)
        gst::attach(frame.get(),
                    gst::PoseMeta{std::make_shared<PoseSet>(*set), std::make_shared<FrameCounters>()},
                    pad.get());
      pipeline.feed(std::move(frame));
    }
  }

  /// The last frame that leaves these elements.
  static std::string drawn(const std::string& elements,
                           const std::vector<std::pair<std::optional<PoseSet>, int>>& shots) {
    FedPipeline pipeline(concat(elements, " ! ", kSink));
    std::string last;
    pipeline.watch("sink", [&](GstBuffer* frame) { last = bytes_of(frame); });
    pipeline.set_caps(caps());
    for (const auto& [set, count] : shots) feed(pipeline, set, count);
    pipeline.finish();
    EXPECT_THAT(pipeline.errors(), IsEmpty());
    return last;
  }

  /// The share of the pixels within `reach` of a point that no longer show the pattern.
  static double changed(const std::string& frame, Point centre, int reach = 2) {
    int count = 0;
    for (int y = static_cast<int>(centre.y) - reach; y <= static_cast<int>(centre.y) + reach; ++y) {
      for (int x = static_cast<int>(centre.x) - reach; x <= static_cast<int>(centre.x) + reach; ++x)
        count += std::abs(static_cast<uint8_t>(frame.at(y * kFrame.width + x)) - pattern(x, y)) > 20;
    }
    return count / std::pow(2 * reach + 1, 2);
  }

  static Point joint(int index) {
    const Keypoint point = Pose(kSmall).keypoints[index];
    return {point.x, point.y};
  }
  /// How much is hidden of the nose, of a knee and of a far corner.
  static std::vector<double> hidden(const std::string& frame) {
    return {changed(frame, joint(0)), changed(frame, joint(13)), changed(frame, {20, 20})};
  }

  std::string rules_ = folder_ / "rules.ini";
  std::string events_ = folder_ / "events.jsonl";
};

TEST_F(PoseEvents, ASavedFileGivesTheSameEventsAndAngles) {
  std::ofstream(rules_, std::ios::app)
      << "[squats]\ntype=repetition\nangle=left_knee\nbelow=120\nabove=150\nwhen=bottom\n";
  const std::string poses = folder_ / "poses.jsonl";
  FedPipeline pipeline(concat(
      "taginject tags=image-orientation=rotate-90 ! poseevents name=rules angles=true stream-id=hall rules=",
      rules_, " events=", events_, " ! posejson stream-id=hall ! filesink location=", poses));
  pipeline.set_caps(caps(",pixel-aspect-ratio=4/3"));
  const FrameGeometry geometry{kFrame, {0, 0, 320, 180}, 4 / 3.0f, Orientation::RotateRight};
  for (int frame = 0; frame < 140; ++frame) {
    const float knees = 135 + 45 * std::cos(static_cast<float>(frame) * 0.1047f);
    PoseSet set = set_of({Puppet{.x = 130.123f, .y = 300, .stature = 150}.knees(knees)});
    transform(set, geometry.upright_to_stored());
    feed(pipeline, frame < 125 ? set : set_of({}));
  }
  pipeline.finish();
  ASSERT_THAT(pipeline.errors(), IsEmpty());
  const std::string written = text_in(events_);
  EXPECT_THAT(matches_of(R"re("event":"(\w+)")re", written),
              ElementsAre("enter", "count", "repetition", "repetition", "leave", "count"));
  EXPECT_THAT(matches_of(R"("angle":([\d.]+))", written), Each("90.0"));
  EXPECT_EQ(std::ranges::count(pipeline.element_messages(), "sinew-event"), 6);
  EXPECT_EQ(pipeline.stat("rules", "events"), 6);

  Monitor monitor(Rules::load(rules_));
  std::string again;
  PoseRecord record;
  std::ifstream saved(poses);
  for (std::string line; std::getline(saved, line);) {
    record = parse_pose_json_line(line);
    add_angles(record.set, geometry_of(record.frame));
    EXPECT_EQ(pose_json_line(record.frame, record.set), line + "\n");
    for (const RuleEvent& event : monitor.update(record.frame, record.set))
      again += event_json_line(event, record.frame);
  }
  for (const RuleEvent& event : monitor.finish()) again += event_json_line(event, record.frame);
  EXPECT_EQ(again, written);
}

TEST_F(PoseEvents, RealSquatsAreThreeAndTheirKneesAreThePublishers) {
  SKIP_WITHOUT_DATA();
  std::ofstream(rules_) << "[squats]\ntype=repetition\nangle=left_knee\nbelow=120\nabove=150\n";
  Pipeline pipeline(concat("filesrc location=", data_path("videos/tfjs_pose_squats.mp4"),
                           " ! decodebin ! posedetect model=", data_path("models/pose_landmark_full.tflite"),
                           " ! poseevents name=rules angles=true rules=", rules_, " ! ", kSink));
  const auto& sets = pipeline.collect_poses("sink");
  pipeline.run_or_throw();
  EXPECT_EQ(pipeline.stat("rules", "events"), 3);

  const auto published =
      nlohmann::json::parse(std::ifstream(data_path("expected/blazepose/pose_squats.full.json")));
  double error = 0;
  for (size_t frame = 0; frame < published.size(); ++frame) {
    const auto at = [&](int joint) {
      return std::complex<double>(published[frame][joint][0], published[frame][joint][1]);
    };
    const double degrees = std::abs(std::arg((at(23) - at(25)) / (at(27) - at(25)))) * 180 / std::numbers::pi;
    const std::vector<Angle>& angles = sets.at(frame).poses.at(0).angles;
    const auto knee = std::ranges::find(angles, "left_knee", &Angle::name);
    ASSERT_NE(knee, angles.end());
    error += std::abs(knee->degrees - degrees);
  }
  EXPECT_LT(error / published.size(), 5);
}

TEST_F(PoseEvents, ZonesFollowTheDirectionThatTheModelWasGiven) {
  std::ofstream(rules_) << "[all]\ntype=zone\npolygon=0,0;1,0;0,1\n";
  FedPipeline pipeline(concat(chain("video-direction=180"), "poseevents rules=", rules_, " ! ", kSink));
  Point origin;
  pipeline.watch("sink", [&](GstBuffer* frame) {
    origin = gst::find<gst::RulesMeta>(frame)->to_frame(Point{0, 0});
  });
  pipeline.feed_markers(kSize);
  pipeline.finish();
  EXPECT_EQ(origin.x, kSize.width);
  EXPECT_EQ(origin.y, kSize.height);
}

TEST_F(PoseEvents, AMistakeStopsThePipelineBeforeAFrameOrAFileIsTouched) {
  std::ofstream(rules_) << "[door]\ntype=zone\npolygon=0,0\n";
  Pipeline pipeline(
      concat("videotestsrc ! poseevents name=rules rules=", rules_, " events=", events_, " ! ", kSink));
  pipeline.watch("rules", [](GstBuffer*) { ADD_FAILURE(); });
  pipeline.run();
  EXPECT_THAT(pipeline.errors(), ElementsAre(HasSubstr("rule [door], key polygon")));
  EXPECT_FALSE(std::ifstream(events_).is_open());
}

TEST_F(PoseEvents, RulesChangeWhilePlayingUnlessTheyAreWrong) {
  FedPipeline pipeline(concat("poseevents name=rules events=", events_, " ! ", kSink));
  pipeline.set_caps(caps());
  pipeline.set("rules", "rules", rules_);
  pipeline.set("rules", "rules", folder_ / "missing.ini");
  pipeline.set("rules", "events", rules_);
  feed(pipeline, set_of({kSmall}), 15);
  pipeline.finish();
  EXPECT_THAT(pipeline.warnings(),
              ElementsAre(HasSubstr("old value of rules"), HasSubstr("old value of events")));
  EXPECT_THAT(text_in(events_), HasSubstr(R"("event":"enter","rule":"door","id":1)"));
}

TEST_F(PoseEvents, APasswordCannotBeReadBack) {
  const Pipeline pipeline(
      "fakesrc ! poseevents name=rules events=mqtt://ann:s3cret@127.0.0.1/hall ! fakesink");
  g_autofree char* shown = nullptr;
  g_object_get(pipeline.element("rules"), "events", &shown, nullptr);
  EXPECT_STREQ(shown, "mqtt://127.0.0.1/hall");
}

TEST_F(PoseEvents, TheOverlayDrawsZonesTheirCountsAndAngles) {
  const std::string watched = concat("poseevents rules=", rules_, " ! poseoverlay draw-skeleton=false ");
  const std::string empty = drawn(watched, {{set_of({}), 1}});
  const Point edge{160, 100};
  const Point caption{190, 29};
  EXPECT_GT(changed(empty, edge), 0.1);
  EXPECT_GT(changed(empty, caption), 0.7);
  EXPECT_EQ(changed(empty, {100, 100}, 40), 0);
  EXPECT_NE(drawn(watched, {{set_of({kSmall}), 15}}), empty);
  EXPECT_EQ(changed(drawn(watched + "draw-rules=false", {{set_of({}), 1}}), edge), 0);

  const std::string knee =
      drawn("poseoverlay draw-skeleton=false draw-angles=true angles=left_knee", {{set_of({kSmall}), 1}});
  EXPECT_GT(changed(knee, joint(13), 15), 0.05);
  EXPECT_EQ(changed(knee, joint(7), 15), 0);
}

TEST_F(PoseEvents, PrivacyHidesWhatItNamesAndNoMore) {
  const std::map<std::string, std::vector<double>> expected{{"none", {0, 0, 0}},
                                                            {"heads", {1, 0, 0}},
                                                            {"people", {1, 1, 0}},
                                                            {"background", {0, 0, 1}},
                                                            {"all", {1, 1, 1}}};
  for (const auto& [what, shares] : expected) {
    for (const char* style : {"blur", "mask"}) {
      const std::string overlay =
          concat("poseoverlay draw-skeleton=false privacy=", what, " privacy-style=", style);
      EXPECT_EQ(hidden(drawn(overlay, {{set_of({kSmall}), 1}})), shares) << overlay;
    }
  }
  const std::string blank = drawn("poseoverlay privacy=all privacy-style=mask", {{set_of({kSmall}), 1}});
  EXPECT_THAT(blank.substr(0, 200), Each(blank[0]));
  EXPECT_GT(static_cast<uint8_t>(blank.at(static_cast<int>(joint(13).y) * kFrame.width + 240)), 100);
}

TEST_F(PoseEvents, PrivacyHidesMoreWhenInDoubt) {
  const std::string overlay = "poseoverlay draw-skeleton=false privacy=heads";
  EXPECT_THAT(hidden(drawn(overlay, {{PoseSet(), 1}})), Each(1)) << "while the model loads";
  EXPECT_THAT(hidden(drawn(overlay, {{std::nullopt, 1}})), Each(1)) << "when the poses were dropped";
  EXPECT_THAT(hidden(drawn(overlay, {{set_of({kSmall}), 1}, {set_of({}), 10}})), ElementsAre(1, 0, 0));
  EXPECT_THAT(hidden(drawn(overlay, {{set_of({kSmall}), 1}, {set_of({}), 35}})), Each(0));

  PoseSet unsure = set_of({kSmall});
  for (int index = 0; index < 5; ++index) unsure.poses[0].keypoints[index].score = 0.1f;
  EXPECT_THAT(hidden(drawn(overlay, {{unsure, 1}})), ElementsAre(1, 0, 0));
  for (Keypoint& point : unsure.poses[0].keypoints) point.score = 0;
  EXPECT_THAT(hidden(drawn(overlay, {{unsure, 1}})), ElementsAre(1, 1, 0));
}

TEST_F(PoseEvents, HidingPeopleKeepsTheFinderAwake) {
  const auto searches = [&](const char* privacy) {
    FedPipeline pipeline(concat("posedetect name=detect model=", write_centre_detector(folder_), ",",
                                write_following_marker_model(folder_), " ! poseoverlay privacy=", privacy,
                                " ! ", kSink));
    pipeline.feed_markers(kSize, 12);
    pipeline.finish();
    return pipeline.stat("detect", "detector-frames-inferred");
  };
  EXPECT_LT(searches("none"), 8);
  EXPECT_EQ(searches("heads"), 12);
}

}  // namespace
}  // namespace sinew::test
