// The loop itself, with no elements round it.

#include "core/stream/cascade.h"

#include <gmock/gmock.h>

#include "backends/gpu/frames/tensor_target.h"
#include "backends/sessions.h"
#include "core/describe/not_fetched.h"
#include "core/describe/part_models.h"
#include "tests/support/hand_models.h"
#include "tests/support/markers.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr Size kSize{160, 120};

class Loop : public ::testing::Test, public Observer {
 protected:
  Loop() { init_gstreamer(); }
  ~Loop() override { cascade_.stop(); }

  void start(const std::string& model, Mode mode) {
    settings_.model.name = model;
    cascade_.configure(settings_);
    cascade_.start(mode);
  }

  /// The next frame, at 25 a second.
  Frame frame(const Markers& markers = usual_markers(kSize)) {
    const FrameGeometry geometry = FrameGeometry::whole(kSize);
    time_ += 40ms;
    return {.stamp = {time_, time_, geometry},
            .format = {geometry.upright_bounds()},
            .read = [this, markers](const Conversion& conversion) {
              ++conversions_;
              std::vector<uint8_t> pixels(size_t{4} * kSize.width * kSize.height);
              gst_buffer_extract(marker_frame(kSize, markers).get(), 0, pixels.data(), pixels.size());
              for (uint8_t& level : pixels) level /= dimming_;
              const Image image{{.components = {{{0, 0, 4}, {0, 1, 4}, {0, 2, 4}}}},
                                {.full_range = true},
                                kSize,
                                {{{pixels.data(), 4 * kSize.width}}}};
              return gpu::TensorTarget(conversion.backend).convert(image, conversion);
            }};
  }

  Result look(const Frame& frame) { return cascade_.wait(*cascade_.submit(frame).at(0).request); }

  void on_error(const std::exception& error) override { errors_.emplace_back(error.what()); }
  void on_warning(const Error& warning) override { warnings_.emplace_back(warning.what()); }
  void on_refusal(const ModelSettings& refused, const ModelSettings&) override { refused_ = refused; }

  ScratchFolder folder_;
  const std::string follower_ = write_following_marker_model(folder_);
  const std::string two_stages_ = concat(write_centre_detector(folder_), ",", follower_);
  Cascade::Settings settings_{.model = {.backend = "cpu", .threads = 1},
                              .naming = Naming::PoseStages,
                              .needs = {{.poses = true}, {{1, {.smoothing = false}}}}};
  std::vector<std::string> errors_;
  std::vector<std::string> warnings_;
  ModelSettings refused_;
  Time time_{0};
  int conversions_ = 0;
  uint8_t dimming_ = 1;
  Cascade cascade_{shared_sessions(), *this};
};

TEST_F(Loop, TheFinderRestsWhileSomeoneIsFollowed) {
  start(two_stages_, Mode::EveryFrame);
  for (int i = 0; i < 30; ++i) {
    const PoseSet set = *look(frame()).poses.at(1);
    ASSERT_LT(marker_error(set, usual_markers(kSize)), 1) << i;
    EXPECT_EQ(set.poses[0].id, 1);
    EXPECT_EQ(set.source_pts, time_);
  }
  const std::vector<Statistics> stages = cascade_.statistics();
  ASSERT_EQ(stages.size(), 2u);
  EXPECT_THAT(stages[0].frames_inferred, ::testing::AllOf(::testing::Ge(3), ::testing::Le(8)));
  EXPECT_EQ(stages[1].frames_inferred, 30u);
  EXPECT_EQ(conversions_, stages[0].frames_inferred + 30) << "a frame that is not inferred is not converted";
}

TEST_F(Loop, ClosesWhetherOrNotAnyoneCollectsTheResults) {
  const auto last_of_walk = [&](bool collects) {
    start(two_stages_, Mode::EveryFrame);
    time_ = {};
    Markers markers = usual_markers(kSize);
    for (int i = 0; i < 12; ++i) {
      for (Point& marker : markers) marker.x += 2;
      const auto submissions = cascade_.submit(frame(markers));
      if (collects) cascade_.wait(*submissions.at(0).request);
    }
    const Keypoint joint = look(frame(markers)).poses.at(1)->poses.at(0).keypoints[0];
    cascade_.stop();
    EXPECT_NEAR(joint.x, markers[0].x, 1);
    return std::pair(joint.x, joint.y);
  };
  EXPECT_EQ(last_of_walk(false), last_of_walk(true));
}

TEST_F(Loop, AnInferenceHasThumbnailsOfThePictureAndOfEachCrop) {
  start(two_stages_, Mode::EveryFrame);
  const auto inference = look(frame()).inference;
  const Point red = usual_markers(kSize)[0];
  const auto red_level = [&](const Tensor& thumbnail, Point place, Size of) {
    const auto cell = [](float position, int side) {
      return static_cast<int64_t>(position / side * kThumbnailSide);
    };
    return thumbnail.number(3 * (cell(place.y, of.height) * kThumbnailSide + cell(place.x, of.width)));
  };
  EXPECT_GT(red_level(inference->scene, red, kSize), 200);
  EXPECT_EQ(red_level(inference->scene, {}, kSize), 0);
  ASSERT_EQ(inference->thumbnails.size(), inference->selection.crops.size());
  const Point in_crop = inference->selection.crops.at(0).tensor_to_upright.inverse()(red);
  EXPECT_GT(red_level(inference->thumbnails[0], in_crop, inference->input_size), 200);
}

TEST_F(Loop, ADimFirstFrameIsLevelledUnlessTheUserNormalisesIt) {
  const std::string model = write_marker_model(folder_);
  const auto score = [&](const InputSettings& input) {
    start(model, Mode::EveryFrame);
    Frame first = frame();
    first.input = input;
    const PoseSet set = *look(first).poses.at(1);
    cascade_.stop();
    return set.poses.empty() ? 0 : set.poses[0].score;
  };
  const InputSettings given{.mean = std::array{0.0f, 0.0f, 0.0f}};
  EXPECT_EQ(score({}), score(given));
  dimming_ = 6;
  EXPECT_GT(score({}), 0.6);
  EXPECT_LT(score(given), 0.2);
}

TEST_F(Loop, ReachingMaxPosesIsReportedOnce) {
  for (const int max_poses : {2, 1}) {
    settings_.needs.trackers[1].max_poses = max_poses;
    start(follower_, Mode::EveryFrame);
    for (int i = 0; i < 3; ++i) {
      // Both boxes show the markers that are in the first.
      Frame two = frame({Point{20, 30}, {50, 50}, {30, 90}});
      two.read = [left = two.read](Conversion conversion) {
        const std::vector<Affine> maps(conversion.tensor_to_stored.size(), conversion.tensor_to_stored[0]);
        conversion.tensor_to_stored = maps;
        return left(conversion);
      };
      two.boxes = std::vector<Rect>{{5, 10, 60, 100}, {90, 10, 60, 100}};
      EXPECT_EQ(std::ssize(look(two).poses.at(1)->poses), max_poses);
    }
    cascade_.stop();
  }
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("max-poses, which is 1")));
}

TEST_F(Loop, EachTrackerKeepsItsOwnOptions) {
  settings_.needs.trackers[2] = {.min_score = 1};
  start(write_marker_model(folder_), Mode::EveryFrame);
  const Result result = look(frame());
  EXPECT_EQ(result.poses.at(1)->poses.size(), 1u);
  EXPECT_THAT(result.poses.at(2)->poses, IsEmpty());
}

TEST_F(Loop, ALiveResultArrivesWithoutAnotherFrameAndThenExpires) {
  start(write_marker_model(folder_), Mode::Live);
  const Frame only = frame();
  StreamFormat format = only.format;
  format.is_live = true;
  cascade_.settle(format);
  look(only);
  wait_until([&] { return cascade_.people_at(time_).inference != nullptr; }, [] { return "no result"; });
  EXPECT_LT(marker_error(*cascade_.people_at(time_ + 100ms).poses.at(1), usual_markers(kSize)), 1);
  EXPECT_THAT(cascade_.people_at(time_ + 2s).poses.at(1)->poses, IsEmpty());
}

TEST_F(Loop, ADiscontinuityForgetsEveryoneButEarlierFramesKeepTheirResults) {
  settings_.pace.interval = 5;
  start(two_stages_, Mode::EveryFrame);
  const auto before = cascade_.submit(frame());
  Frame after = frame();
  after.is_discontinuous = true;
  const Result fresh = look(after);
  const Result old = cascade_.wait(*before.at(0).request);
  EXPECT_EQ(old.poses.at(1)->poses.size(), 1u);
  EXPECT_EQ(fresh.poses.at(1)->source_pts, time_) << "the pace starts again too";
  EXPECT_NE(fresh.epoch, old.epoch);
}

TEST_F(Loop, APhotoStandsAloneWhateverTheFrameRate) {
  start(two_stages_, Mode::Auto);
  for (uint64_t count = 1; count <= 3; ++count) {
    Frame photo = frame();
    photo.format.frame_duration = 40ms;
    photo.is_photo = true;
    const auto request = cascade_.submit(photo).at(0).request;
    EXPECT_EQ(cascade_.wait(*request).poses.at(1)->poses.at(0).id, 1);
    EXPECT_FALSE(request->options.trackers.at(1).is_video);
    EXPECT_EQ(cascade_.statistics()[0].frames_inferred, count);
  }
  EXPECT_TRUE(cascade_.submit(frame()).at(0).request->options.trackers.at(1).is_video)
      << "with no frame rate";
}

TEST_F(Loop, ThoseWhoAreFollowedAreInferredBesideTheFinderWithTheSameResult) {
  start(two_stages_, Mode::EveryFrame);
  const StageOptions options{.plan = cascade_.settle(frame().format).last,
                             .trackers = settings_.needs.trackers};
  const Rect picture = FrameGeometry::whole(kSize).visible;
  const Proposal person{.box = {45, 25, 70, 70}, .score = 0.9f};
  const Proposal newcomer{.box = {5, 5, 30, 30}, .score = 0.9f};
  Stage in_turn;
  Stage beside;
  uint64_t searches = 0;
  for (const auto& people : {std::vector{person}, {person}, {newcomer, person}}) {
    const Frame next = frame();
    const Proposals found{
        .sequence = ++searches, .time = time_, .picture = picture, .people = people, .max_poses = 9};
    const Result expected = in_turn.wait(*in_turn.submit(next, options, in_turn, &found));
    conversions_ = 0;
    const Result actual = beside.wait(*beside.submit_beside(next, options, [&] {
      EXPECT_EQ(conversions_, searches > 1 ? 1 : 0) << "before the finder is waited for";
      return &found;
    }));
    ASSERT_EQ(actual.inference->selection.crops.size(), people.size());
    EXPECT_LT(
        relative_error(actual.inference->outputs.at(0).tensor, expected.inference->outputs.at(0).tensor),
        1e-6);
    ASSERT_EQ(actual.inference->thumbnails.size(), people.size());
    EXPECT_EQ(relative_error(actual.inference->thumbnails.back(), expected.inference->thumbnails.back()), 0);
  }
  EXPECT_EQ(beside.statistics().frames_inferred, 3u);
}

TEST_F(Loop, FindsAHandAtItsWristInEitherMode) {
  const HandModels models(folder_);
  settings_.model.parts = {"hands"};
  for (const Mode mode : {Mode::EveryFrame, Mode::Live}) {
    start(models.body(), mode);
    std::vector<Pose> poses;
    const auto has_hand = [&] {
      // The clock creeps, so that a busy machine does not age the results.
      time_ -= 40ms - 10us;
      poses = look(frame()).poses.at(1)->poses;
      return !poses.empty() && !poses[0].parts.empty();
    };
    if (mode == Mode::Live) wait_until(has_hand, [] { return "no hand"; });
    ASSERT_TRUE(has_hand());
    const Part& hand = poses[0].parts.at(0);
    EXPECT_EQ(hand.name, "left_hand");
    EXPECT_NEAR(hand.keypoints.at(0).x, usual_markers(kSize)[1].x, 1);
    EXPECT_NEAR(hand.keypoints.at(0).y, usual_markers(kSize)[1].y, 1);
    EXPECT_EQ(cascade_.people_at(time_ + 10ms).poses.at(1)->poses.at(0).parts.size(), 1u);
    EXPECT_GT(cascade_.part_statistics().at("hands-refiner").frames_inferred, 0u);
    cascade_.stop();
  }
  EXPECT_THAT(errors_, IsEmpty());
}

TEST_F(Loop, PartsComeAndGoWhileEveryoneKeepsTheirId) {
  const HandModels models(folder_);
  start(models.body(), Mode::EveryFrame);
  const uint64_t epoch = look(frame()).epoch;
  using Names = std::vector<std::string>;
  for (const auto& [parts, count] : {std::pair(Names{"hands"}, 1u), {{"hands", "feet"}, 1u}, {{}, 0u}}) {
    settings_.model.parts = parts;
    cascade_.configure(settings_);
    const Result result = look(frame());
    EXPECT_EQ(result.poses.at(1)->poses.at(0).parts.size(), count);
    EXPECT_EQ(result.epoch, epoch);
  }
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("the part 'feet'")));
}

TEST_F(Loop, ALoneModelOfAPartGetsItsOtherStagesFromTheCatalog) {
  const HandModels models(folder_);
  const PartModels hands = find_parts({folder_ / "hand_landmark_full.tflite"}, "").at(0);
  EXPECT_EQ(hands.refiner, folder_ / "hand_recrop.tflite");
  EXPECT_EQ(hands.finder, folder_ / "palm_detection_full.tflite");
  EXPECT_ERROR(find_parts({folder_ / "hand_recrop.tflite"}, ""), "holds no model of a hand's 21 landmarks");
  EXPECT_THROW(find_parts({"hands-lite"}, ""), NotFetched);
}

TEST_F(Loop, BothStagesStayWhenOneOfTheNewOnesIsBad) {
  start(two_stages_, Mode::EveryFrame);
  look(frame());
  settings_.model.name = concat(folder_ / "absent.onnx", ",", follower_);
  cascade_.configure(settings_);
  const PoseSet set = *look(frame()).poses.at(1);
  EXPECT_LT(marker_error(set, usual_markers(kSize)), 1);
  EXPECT_EQ(cascade_.statistics().size(), 2u);
  EXPECT_EQ(refused_, settings_.model);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("Carrying on with " + two_stages_)));
  EXPECT_THAT(errors_, IsEmpty());
}

TEST_F(Loop, ABadFirstModelIsOneErrorAndNoFrameWaits) {
  start(folder_ / "absent.onnx", Mode::EveryFrame);
  EXPECT_FALSE(look(frame()).inference);
  EXPECT_THAT(errors_, ::testing::Contains(HasSubstr("absent.onnx")));
  EXPECT_EQ(conversions_, 0);
}

}  // namespace
}  // namespace sinew::test
