// The selector and the parser as a loop, with stand-ins for the detector and the landmark model.

#include <deque>

#include "core/pose/measure.h"
#include "tests/core/pose/models.h"

namespace sinew::test {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr Size kSteeredFrame{1280, 720};
constexpr Size kInput{256, 256};

/// Anything that the landmark model takes for a person.
struct SteeredFigure {
  Point hips;
  /// Zero if the detector does not see it.
  float detector_score = 0.9f;
  float half_height = 100;
  float presence = 0.95f;
};

class TwoStages {
 public:
  ParserOptions options;
  /// The frames that a stage takes to answer.
  size_t delay = 0;
  int searches = 0;

  std::vector<Pose> step(const std::vector<SteeredFigure>& figures) {
    const FrameStamp frame = frame_at(frames_++ / 30.0, kSteeredFrame);
    if (searching_.empty() &&
        first_.select(frame, kInput, {.guidance = parser_.guidance().get()}, {.tiles = 0})) {
      searching_.assign(delay + 1, detect(frame, figures));
    }
    if (searching_.size() == 1) proposals_ = searching_.front();
    if (!searching_.empty()) searching_.pop_front();

    if (inferring_.empty() && proposals_) {
      inferring_.assign(
          delay + 1,
          infer(frame, *second_.select(frame, kInput, {parser_.guidance().get(), &*proposals_}, {}),
                figures));
    }
    if (inferring_.size() == 1) parser_.update(inferring_.front(), options);
    if (!inferring_.empty()) inferring_.pop_front();
    return parser_.poses_at(frame, options).poses;
  }

  std::vector<Pose> run(int frames, const std::vector<SteeredFigure>& figures) {
    while (--frames > 0) step(figures);
    return step(figures);
  }

  bool is_full() const { return parser_.is_full(); }

 private:
  Proposals detect(const FrameStamp& frame, const std::vector<SteeredFigure>& figures) {
    Proposals found{static_cast<uint64_t>(++searches),
                    frame.time,
                    frame.geometry.upright_bounds(),
                    {},
                    false,
                    options.max_poses};
    for (const auto& [hips, score, half, sureness] : figures) {
      if (score > 0)
        found.people.push_back(
            {around(hips, half, 2 * half), BodyAxis{hips, {hips.x, hips.y - half}}, score});
    }
    return found;
  }

  Inference infer(const FrameStamp& frame, const Selection& selection,
                  const std::vector<SteeredFigure>& figures) const {
    const int64_t count = std::ssize(selection.crops);
    const Tensor points = filled({count, 195}), presence = filled({count, 1});
    for (int64_t i = 0; i < count; ++i) {
      const Crop& crop = selection.crops[i];
      float nearest = 0.4f * crop.region.width;
      for (const auto& [hips, score, half, sureness] : figures) {
        if (distance(hips, crop.region.centre) > nearest) continue;
        nearest = distance(hips, crop.region.centre);
        presence.data<float>()[i] = sureness;
        for (int j = 0; j < 35; ++j) {
          const float down = j < 33 ? j / 16.0f - 1 : 33.0f - j;
          const Point at = crop.tensor_to_upright.inverse()(Point{hips.x, hips.y + down * half});
          std::copy_n(std::array{at.x, at.y, 0.0f, 5.0f}.begin(), 4, points.data<float>() + i * 195 + j * 5);
        }
      }
    }
    return {0, model_, frame, kInput, selection, blazepose_outputs(points, presence)};
  }

  std::shared_ptr<const ModelDescription> model_ = describe(blazepose());
  CropSelector first_{describe(blazepose_detector())};
  CropSelector second_{model_};
  PoseParser parser_{model_};
  std::deque<Proposals> searching_;
  std::deque<Inference> inferring_;
  std::optional<Proposals> proposals_;
  int frames_ = 0;
};

TEST(TwoStages, TheDetectorRestsWhileAWalkerIsFollowed) {
  for (const size_t delay : {0, 1, 6}) {
    TwoStages chain;
    chain.delay = delay;
    for (int frame = 0; frame < 300; ++frame) {
      const float x = 100 + 3.0f * frame;
      const auto poses = chain.step({{{x, 400}}});
      if (frame < 2 * static_cast<int>(delay)) continue;
      ASSERT_THAT(poses, SizeIs(1)) << "frame " << frame << " with delay " << delay;
      ASSERT_EQ(poses[0].id, 1);
      ASSERT_THAT(poses[0].keypoints[16], IsAt(x, 400, 5 + 6 * delay));
    }
    EXPECT_LT(chain.searches, 30);
  }
}

TEST(TwoStages, ANewcomerIsFoundEvenCloseBy) {
  TwoStages chain;
  chain.run(20, {{{400, 400}}});
  EXPECT_THAT(chain.run(17, {{{400, 400}}, {{450, 400}}}), SizeIs(2));
}

TEST(TwoStages, SomeoneLostIsLookedForAtOnceAndKeepsTheirId) {
  TwoStages chain;
  const std::vector<SteeredFigure> both{{{400, 400}}, {{900, 400}}};
  chain.run(25, both);
  EXPECT_THAT(chain.step({both[0]}), SizeIs(1));
  const auto poses = chain.step(both);
  ASSERT_THAT(poses, SizeIs(2));
  EXPECT_EQ(poses[1].id, 2);
}

TEST(TwoStages, SearchesThatMissSomeoneOutOfSightDoNotCostThemTheirId) {
  TwoStages chain;
  chain.run(25, {{{400, 400}}});
  EXPECT_THAT(chain.run(40, {}), IsEmpty());
  EXPECT_THAT(chain.step({{{400, 400}}}), ::testing::ElementsAre(::testing::Field(&Pose::id, 1)));
}

TEST(TwoStages, FurnitureIsDroppedWithinASecondAndNotTakenUpAgain) {
  for (const float score : {0.55f, 0.0f}) {
    TwoStages chain;
    EXPECT_THAT(chain.step({{{400, 400}, 0.55f}}), SizeIs(1)) << "a photo has no second frame";
    chain.run(27, {{{400, 400}, score}});
    for (int frame = 0; frame < 60; ++frame) ASSERT_THAT(chain.step({{{400, 400}, score}}), IsEmpty());
  }
}

TEST(TwoStages, AVideoDoesNotStartWithItsFurniture) {
  TwoStages chain;
  chain.options.is_video = true;
  for (int frame = 0; frame < 30; ++frame)
    ASSERT_THAT(chain.step({{{400, 400}, 0.55f}, {{900, 400}}}), SizeIs(1));
}

TEST(TwoStages, SomeoneWhoTurnsAwayIsKeptForLongButNotForEver) {
  TwoStages chain;
  chain.run(90, {{{400, 400}}});
  EXPECT_THAT(chain.run(150, {{{400, 400}, 0}}), SizeIs(1));
  EXPECT_THAT(chain.run(900, {{{400, 400}, 0}}), IsEmpty());
}

TEST(TwoStages, FurnitureDoesNotInheritTheTrackOfSomeoneWhoLeft) {
  for (const float x : {400.0f, 600.0f}) {
    TwoStages chain;
    chain.run(91, {{{400, 400}}});
    EXPECT_THAT(chain.run(x == 400 ? 29 : 3, {{{x, 400}, 0.55f, 100, 0.7f}}), IsEmpty()) << x;
  }
}

TEST(TwoStages, TwoTracksOnOnePersonBecomeOne) {
  TwoStages chain;
  chain.run(5, {{{400, 400}}, {{460, 400}}});
  const auto poses = chain.run(2, {{{460, 400}}});
  ASSERT_THAT(poses, SizeIs(1));
  EXPECT_EQ(poses[0].id, 2);
}

TEST(TwoStages, OnlyMaxPosesLimitsThePeople) {
  std::vector<SteeredFigure> crowd;
  for (int i = 0; i < 20; ++i) crowd.push_back({{50 + 60.0f * i, 400}, 0.9f, 60});
  for (const int limit : {20, 3}) {
    TwoStages chain;
    chain.options.max_poses = limit;
    EXPECT_THAT(chain.step(crowd), SizeIs(limit));
    EXPECT_EQ(chain.is_full(), limit < 20);
    EXPECT_EQ(chain.run(60, crowd).back().id, limit);
  }
}

TEST(Tiles, CoverThePictureAFewAtATime) {
  CropSelector selector(describe(blazepose_detector()));
  const SelectorOptions options{.tiles = 4, .tiles_per_pass = 3};
  const Selection photo = *selector.select(frame_at(0, kSteeredFrame), kInput, {}, options);
  EXPECT_FALSE(photo.partial);

  std::vector<Crop> crops;
  for (bool partial = true; partial;) {
    const Selection pass = *selector.select(frame_at(1, kSteeredFrame), kInput, {}, options);
    ASSERT_LE(pass.crops.size(), crops.empty() ? 4u : 3u);
    crops.insert(crops.end(), pass.crops.begin(), pass.crops.end());
    partial = pass.partial;
  }
  EXPECT_EQ(crops.size(), photo.crops.size());
  for (float y = 0; y <= kSteeredFrame.height - 100; y += 20) {
    for (float x = 0; x <= kSteeredFrame.width - 100; x += 20) {
      const auto holds_square = [&](const Crop& crop) {
        const Point middle = crop.region.centre;
        return std::max(std::abs(x + 50 - middle.x), std::abs(y + 50 - middle.y)) + 49.9f <
               crop.region.width / 2;
      };
      ASSERT_TRUE(std::any_of(crops.begin() + 1, crops.end(), holds_square)) << x << ", " << y;
    }
  }
}

TEST(Boxes, AreGivenAMarginAndTheTensorsShape) {
  CropSelector selector(describe(signature({1, 3, 256, 192}, {{"heat", {1, 17, 64, 48}}})));
  const std::vector<Region> boxes{
      {{300, 400}, 40, 320}, {{5000, 400}, 40, 320}, {{300, 400}, 0, 0}, {{NAN, 0}, 9, 9}};
  const Selection selection = *selector.select(frame_at(0, kSteeredFrame), {192, 256}, {.boxes = boxes}, {});
  ASSERT_THAT(selection.crops, SizeIs(1));
  EXPECT_THAT(selection.crops[0].tensor_to_upright(Point{0, 0}), IsAt(150, 200, 0.01));
  EXPECT_THAT(
      selector.select(frame_at(0, kSteeredFrame), {192, 256}, {.boxes = std::vector<Region>{}}, {})->crops,
      IsEmpty());
}

TEST(Follower, CropsRoundTheTorsoAndFallsBackToTheWholePicture) {
  const auto model = describe(signature({1, 256, 256, 3}, {{"out", {1, 1, 17, 3}}}));
  PoseParser parser(model);
  const auto next_crop = [&](float hip_score) {
    const Tensor joints = filled({1, 1, 17, 3}, 0.5f);
    for (const int shoulder : {5, 6}) joints.data<float>()[3 * shoulder] = 0.4f;
    for (const int hip : {11, 12}) joints.data<float>()[3 * hip + 2] = hip_score;
    parser.update(whole_frame(model, frame_at(0), {{"out", joints}}), {});
    return CropSelector(model)
        .select(frame_at(0.1), kInput, {parser.guidance().get()}, {})
        ->crops.at(0)
        .region;
  };
  // 2 * 1.9 * 64 is 243.2, and this is the nearest size on the grid of crops.
  EXPECT_NEAR(next_crop(0.9f).width, std::exp2(1015 / 128.0), 0.01);
  EXPECT_NEAR(next_crop(0.1f).width, 640, 0.01);
}

}  // namespace
}  // namespace sinew::test
