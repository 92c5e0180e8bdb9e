// Who is who, on a painted stage. Stand-ins for the models report the figures that are in view.

#include <map>
#include <set>

#include "core/pose/measure.h"
#include "tests/core/pose/models.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

using Colour = std::array<float, 3>;
struct Clothes {
  Colour shirt;
  Colour trousers;
};
constexpr Clothes kRed{{200, 40, 40}, {40, 50, 110}};
constexpr Clothes kGreen{{50, 160, 70}, {190, 180, 140}};
constexpr Clothes kWhite{{235, 235, 235}, {25, 25, 25}};

constexpr Size kFrame{640, 640};
constexpr int kRate = 30;
constexpr float kHipsY = 320;
constexpr float kHalfHeight = 150;
constexpr float kHalfWidth = 40;

struct Figure {
  float x;
  Clothes clothes;
  float score = 0.9f;
  /// How far below the others they stand, as when they come in from under the camera.
  float drop = 0;

  Point joint(std::string_view name) const {
    const std::map<std::string_view, float> heights{{"shoulder", -100}, {"elbow", -55}, {"wrist", -10},
                                                    {"hip", 0},         {"knee", 70},   {"ankle", 140}};
    const auto height = heights.find(name.substr(name.find('_') + 1));
    return {x + (name.starts_with("left") ? 25.0f : -25.0f),
            kHipsY + drop + (height == heights.end() ? -130 : height->second)};
  }
};
/// From the back to the front.
using Figures = std::vector<Figure>;

enum class Models { WholePicture, TwoStages };

class Who : public ::testing::TestWithParam<Models> {
 protected:
  /// Plays frames for this long, and gives the ids in the last one, from left to right.
  std::vector<int> play(double duration, const std::function<Figures(float share)>& script) {
    const int frames = std::max(static_cast<int>(duration * kRate), 1);
    for (int frame = 1; frame <= frames; ++frame) show(script(static_cast<float>(frame) / frames));
    std::vector<int> ids;
    for (const Pose& pose : poses) ids.push_back(pose.id);
    return ids;
  }
  std::vector<int> hold(double duration, const Figures& figures) {
    return play(duration, [&](float) { return figures; });
  }
  std::vector<int> walk(double duration, float from, float to, Clothes clothes, const Figures& behind = {}) {
    return play(duration, [&](float share) {
      Figures figures = behind;
      figures.push_back({std::lerp(from, to, share), clothes});
      return figures;
    });
  }

  ParserOptions options;
  Colour wall{150, 145, 135};
  float light = 1;
  std::vector<Pose> poses;
  /// The places at which each id has been shown.
  std::map<int, std::set<float>> places;

 private:
  void show(const Figures& figures) {
    const FrameStamp frame = frame_at(1.0 * frames_++ / kRate, kFrame);
    Inference inference =
        GetParam() == Models::TwoStages ? two_stages(frame, figures) : one_stage(frame, figures);
    if (!inference.selection.crops.empty()) inference.scene = paint(figures, {}, kFrame, 32);
    for (const Crop& crop : inference.selection.crops) {
      inference.thumbnails.push_back(paint(figures, crop.tensor_to_upright, inference.input_size,
                                           GetParam() == Models::TwoStages ? 32 : 64));
    }
    parser_.update(inference, options);
    poses = parser_.poses_at(frame, options).poses;
    std::ranges::sort(poses, {}, [](const Pose& pose) { return centre(pose.box).x; });
    for (const Pose& pose : poses) places[pose.id].insert(centre(pose.box).x);
  }

  Tensor paint(const Figures& figures, const Affine& to_frame, Size input, int side) const {
    Tensor picture({DType::UInt8, {side, side, 3}});
    const Affine map = to_frame * fit_area({side, side}, FrameGeometry::whole(input).visible, Fit::Stretch);
    uint8_t* level = picture.data<uint8_t>();
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) {
        const Point at = map(Point{x + 0.5f, y + 0.5f});
        Colour colour = wall;
        for (const Figure& figure : figures) {
          if (std::abs(at.x - figure.x) < kHalfWidth && std::abs(at.y - kHipsY - figure.drop) < kHalfHeight)
            colour = at.y < kHipsY + figure.drop ? figure.clothes.shirt : figure.clothes.trousers;
        }
        for (const float channel : colour) *level++ = static_cast<uint8_t>(channel * light);
      }
    }
    return picture;
  }

  static Figures in_view(const Figures& figures) {
    Figures seen;
    for (auto figure = figures.begin(); figure != figures.end(); ++figure) {
      const auto hides = [&](const Figure& front) { return std::abs(front.x - figure->x) < kHalfWidth; };
      if (figure->x > 0 && figure->x < kFrame.width && std::none_of(figure + 1, figures.end(), hides))
        seen.push_back(*figure);
    }
    return seen;
  }

  Inference one_stage(const FrameStamp& frame, const Figures& figures) const {
    const Figures seen = in_view(figures);
    const Tensor boxes = filled({1, std::ssize(seen), 5}), joints = filled({1, std::ssize(seen), 17, 3});
    float* box = boxes.data<float>();
    float* joint = joints.data<float>();
    for (const Figure& figure : seen) {
      for (const float value : {figure.x - kHalfWidth, kHipsY + figure.drop - kHalfHeight,
                                figure.x + kHalfWidth, kHipsY + figure.drop + kHalfHeight, figure.score})
        *box++ = value;
      for (const std::string& name : model_->skeleton->joints) {
        for (const float value : {figure.joint(name).x, figure.joint(name).y, 0.9f}) *joint++ = value;
      }
    }
    return whole_frame(model_, frame, {{"dets", boxes}, {"keypoints", joints}});
  }

  /// Each crop shows whoever is in view nearest to its middle, so it slips onto a passer-by as a real one
  /// does.
  Inference two_stages(const FrameStamp& frame, const Figures& figures) {
    constexpr Size kInput{256, 256};
    const Figures seen = in_view(figures);
    Proposals found{.sequence = static_cast<uint64_t>(frames_),
                    .time = frame.time,
                    .picture = frame.geometry.upright_bounds(),
                    .max_poses = options.max_poses};
    for (const Figure& figure : seen) {
      const Point hips{figure.x, kHipsY + figure.drop};
      found.people.push_back({around(hips, 2 * kHalfWidth, 2 * kHalfHeight),
                              BodyAxis{hips, {hips.x, hips.y - kHalfHeight}}, 0.9f});
    }
    const Selection selection = *selector_.select(frame, kInput, {parser_.guidance().get(), &found}, {});
    const int64_t count = std::ssize(selection.crops);
    const Tensor points = filled({count, 195}, 5), presence = filled({count, 1});
    for (int64_t i = 0; i < count; ++i) {
      const Crop& crop = selection.crops[i];
      const auto offset = [&](const Figure& figure) { return std::abs(figure.x - crop.region.centre.x); };
      const auto figure = std::ranges::min_element(seen, {}, offset);
      if (figure == seen.end() || offset(*figure) > 100) continue;
      presence.data<float>()[i] = figure->score;
      std::vector<Point> joints;
      for (const std::string& name : model_->skeleton->joints) joints.push_back(figure->joint(name));
      joints.insert(joints.end(),
                    {{figure->x, kHipsY + figure->drop}, {figure->x, kHipsY + figure->drop - kHalfHeight}});
      for (int64_t j = 0; j < std::ssize(joints); ++j) {
        const Point at = crop.tensor_to_upright.inverse()(joints[j]);
        std::copy_n(std::array{at.x, at.y}.begin(), 2, points.data<float>() + i * 195 + j * 5);
      }
    }
    return {0, model_, frame, kInput, selection, blazepose_outputs(points, presence)};
  }

  std::shared_ptr<const ModelDescription> model_ =
      describe(GetParam() == Models::TwoStages ? blazepose() : rtmo());
  CropSelector selector_{model_};
  PoseParser parser_{model_};
  int frames_ = 0;
};

TEST_P(Who, APasserByDoesNotTakeTheIdOfSomeoneWhoStands) {
  const Figures stands{{320, kRed}};
  hold(0.3, stands);
  for (const double duration : {1.5, 6.0}) {
    EXPECT_THAT(walk(duration, 580, 60, kGreen, stands), ElementsAre(2, 1));
    EXPECT_THAT(walk(duration, 60, 580, kGreen, stands), ElementsAre(1, 2));
  }
  EXPECT_NEAR(*places[1].begin(), 320, 1);
  EXPECT_NEAR(*places[1].rbegin(), 320, 1);
}

TEST_P(Who, TheOnlyPlaceIsKeptForSomeoneWhoIsHidden) {
  options.max_poses = 1;
  const Figures stands{{320, kRed}};
  hold(0.3, stands);
  walk(1, 580, 320, kGreen, stands);
  EXPECT_THAT(walk(2, 320, 320, kGreen, stands), IsEmpty());
  EXPECT_THAT(walk(1, 320, 60, kGreen, stands), ElementsAre(1));
  EXPECT_NEAR(centre(poses.at(0).box).x, 320, 1);
  EXPECT_THAT(places, SizeIs(1));
}

TEST_P(Who, TwoWhoMeetAndTurnBackKeepTheirIds) {
  hold(0.2, {{120, kRed}});
  EXPECT_THAT(hold(0.2, {{120, kRed}, {520, kGreen}}), ElementsAre(1, 2));
  const auto there_and_back = [](float share) {
    const float apart = 400 * std::abs(share - 0.5f);
    return Figures{{320 - apart, kRed}, {320 + apart, kGreen}};
  };
  EXPECT_THAT(play(3, there_and_back), ElementsAre(1, 2));
}

TEST_P(Who, TwoShoulderToShoulderStayTwoEvenInUniform) {
  hold(0.2, {{300, kRed}});
  walk(1, 550, 370, kRed, {{300, kRed}});
  for (int frame = 0; frame < 30; ++frame)
    ASSERT_THAT(hold(0, {{300, kRed}, {370, kRed}}), ElementsAre(1, 2));
}

TEST_P(Who, SomeoneBackWithinSecondsKeepsTheirIdWhereverTheyEnter) {
  walk(1, 400, 700, kRed);
  hold(1, {});
  EXPECT_THAT(walk(1, 700, 400, kRed), ElementsAre(1));
  walk(1, 400, 700, kRed);
  hold(3.5, {});
  EXPECT_THAT(walk(1, -60, 200, kRed), ElementsAre(1));
  EXPECT_THAT(places, SizeIs(1));
  hold(6, {});
  EXPECT_THAT(hold(0.1, {{200, kRed}}), ElementsAre(2));
}

TEST_P(Who, ALikeShirtIsNotEnoughToBeKnownAgain) {
  const auto come_in_from_below = [&](Clothes clothes) {
    walk(1, 400, 700, kRed);
    hold(3, {});
    return play(1, [&](float share) { return Figures{{400, clothes, 0.9f, 340 * (1 - share)}}; });
  };
  EXPECT_THAT(come_in_from_below(kRed), ElementsAre(1));
  EXPECT_THAT(come_in_from_below({kRed.shirt, kGreen.trousers}), ElementsAre(2));
}

TEST_P(Who, SomeoneWhoComesBackOnlyHalfInViewIsKnownAfterAWait) {
  walk(1, 400, 700, kRed);
  hold(2, {});
  EXPECT_THAT(hold(1.5, {{400, kRed, 0.9f, 280}}), ElementsAre(1));
}

TEST_P(Who, AStrangerNeverInheritsAnId) {
  walk(1, 400, 700, kRed);
  places.clear();
  EXPECT_THAT(walk(1, 700, 400, kGreen), ElementsAre(2));
  EXPECT_THAT(places, SizeIs(1));
  hold(1, {{400, kGreen}});
  EXPECT_THAT(hold(1, {{400, kWhite}}), ElementsAre(3))
      << "on the very same spot, from one frame to the next";
}

TEST_P(Who, IdsEndAtACutButNotWhenTheLightChanges) {
  hold(0.3, {{320, kRed}});
  for (const float level : {0.3f, 1.0f}) {
    light = level;
    for (int frame = 0; frame < 10; ++frame) ASSERT_THAT(hold(0, {{320, kRed}}), ElementsAre(1));
  }
  wall = {60, 110, 170};
  EXPECT_THAT(hold(0.1, {{320, kRed}}), ElementsAre(2));
}

TEST_P(Who, SomeoneWhoTurnsToShowOtherColoursKeepsTheirId) {
  hold(0.3, {{320, kRed}});
  const auto turning = [](float share) {
    Clothes clothes = kRed;
    for (size_t i = 0; i < 3; ++i) clothes.shirt[i] = std::lerp(kRed.shirt[i], kGreen.shirt[i], share);
    return Figures{{320, clothes}};
  };
  for (int frame = 0; frame < 90; ++frame)
    ASSERT_THAT(hold(0, turning(std::min(frame / 10.0f, 1.0f))), ElementsAre(1)) << frame;
  hold(2, {});
  EXPECT_THAT(hold(0.2, turning(1)), ElementsAre(1)) << "the new looks have been learnt";
}

TEST_P(Who, WeakDetectionsCarryATrackForAWhileButStartNone) {
  const float weak =
      0.8f * describe(GetParam() == Models::TwoStages ? blazepose() : rtmo())->settings.min_score;
  hold(0.3, {{200, kRed}});
  const Figures faded{{200, kRed, weak}, {450, kGreen, weak}};
  for (int frame = 0; frame < 20; ++frame) ASSERT_THAT(hold(0, faded), ElementsAre(1));
  EXPECT_THAT(hold(1, faded), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Models, Who, ::testing::Values(Models::WholePicture, Models::TwoStages),
                         [](const auto& test) {
                           return test.param == Models::TwoStages ? "TwoStages" : "WholePicture";
                         });

}  // namespace
}  // namespace sinew::test
