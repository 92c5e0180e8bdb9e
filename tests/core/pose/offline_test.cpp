// Smoothing, filling and joining, on people whose true paths are known.

#include <functional>
#include <numbers>
#include <random>
#include <set>

#include "core/describe/skeletons.h"
#include "core/pose/motion.h"
#include "core/pose/offline_smoother.h"
#include "tests/core/pose/models.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;

constexpr Rect kFilm{0, 0, 1280, 720};
constexpr int kFilmRate = 30;

/// Someone 200 pixels tall.
Pose person(int id, float x, float y = 200) {
  return {id, 0.9f, {x - 30, y, 60, 200}, {{x, y, 0, 0.9f}, {x, y + 200, 0, 0.9f}}};
}

/// What is in the frame of this number.
using Script = std::function<Measurements(int)>;

std::vector<PoseSet> smooth(int frames, const Script& script, int max_poses = 10, int rate = kFilmRate) {
  OfflineSmoother smoother(max_poses);
  std::vector<PoseSet> sets;
  for (int frame = 0; frame < frames; ++frame) {
    Measurements measured = script(frame);
    measured.picture = kFilm;
    smoother.push(frame_at(static_cast<double>(frame) / rate).time,
                  {.skeleton = find_skeleton("blazepose-33"),
                   .poses = measured.poses,
                   .measurements = std::make_shared<Measurements>(measured)});
    while (smoother.is_ready()) sets.push_back(smoother.pop());
    EXPECT_LE(smoother.waiting(), std::min<size_t>(rate, OfflineSmoother::kMostWaiting));
  }
  while (smoother.waiting() > 0) sets.push_back(smoother.pop());
  EXPECT_EQ(std::ssize(sets), frames);
  return sets;
}

std::set<int> ids_in(const std::vector<PoseSet>& sets) {
  std::set<int> ids;
  for (const PoseSet& set : sets) {
    std::set<int> at_once;
    for (const Pose& pose : set.poses) EXPECT_TRUE(at_once.insert(pose.id).second);
    ids.merge(at_once);
  }
  return ids;
}

int filled_in(const std::vector<PoseSet>& sets) {
  int count = 0;
  for (const PoseSet& set : sets)
    count += static_cast<int>(std::ranges::count(set.poses, true, &Pose::filled));
  return count;
}

TEST(Offline, IsNearerToTheTruthThanTheModelOrALiveFilter) {
  for (const float hertz : {0.0f, 0.3f, 1.0f}) {
    const auto truth = [&](int frame) {
      return 300 + 50 * std::sin(2 * std::numbers::pi_v<float> * hertz * frame / kFilmRate);
    };
    std::mt19937 random(1);
    std::normal_distribution<float> noise(0, 1.5f);
    Motion live;
    float model_error = 0, live_error = 0, error = 0;
    const auto sets = smooth(300, [&](int frame) {
      // Compilers differ in the order in which they evaluate arguments.
      const float y = 200 + noise(random);
      const Pose seen = person(1, truth(frame) + noise(random), y);
      live.update(seen, frame_at(static_cast<double>(frame) / kFilmRate).time, true);
      model_error += std::abs(seen.keypoints[0].x - truth(frame));
      live_error += std::abs(live.pose().keypoints[0].x - truth(frame));
      return Measurements{.poses = {seen}};
    });
    for (int frame = 0; frame < 300; ++frame)
      error += std::abs(sets[frame].poses.at(0).keypoints[0].x - truth(frame));
    EXPECT_LT(error, 0.65f * model_error) << hertz;
    EXPECT_LT(error, live_error * (hertz > 0 ? 0.6f : 1.5f)) << hertz;
  }
}

TEST(Offline, KeepsASteadyWalkExactAtAnyRate) {
  for (const int rate : {1, 5, 30, 1000}) {
    const auto sets = smooth(
        200, [](int frame) { return Measurements{.poses = {person(1, 100 + 2.0f * frame)}}; }, 1, rate);
    for (int frame = 0; frame < 200; ++frame)
      EXPECT_THAT(sets[frame].poses.at(0).keypoints[0], IsAt(100 + 2.0f * frame, 200, 0.01)) << rate;
  }
}

TEST(Offline, KeepsAStepAndDropsASpike) {
  const auto sets = smooth(90, [](int frame) {
    return Measurements{
        .poses = {person(1, (frame < 60 ? 300.0f : 400.0f) + frame % 2, frame == 20 ? 280 : 200)}};
  });
  for (int frame = 0; frame < 90; ++frame)
    EXPECT_THAT(sets[frame].poses.at(0).keypoints[0], IsAt(frame < 60 ? 300.5 : 400.5, 200, 2)) << frame;
}

/// A walker who is lost after frame 29, and found under `next_id` after `gap` frames.
Script walker(int gap, int next_id, int next_scene = 0) {
  return [=](int frame) {
    if (frame >= 30 && frame < 30 + gap) return Measurements();
    const bool is_back = frame >= 30;
    return Measurements{.scene = is_back ? next_scene : 0,
                        .poses = {person(is_back ? next_id : 1, 100 + 5.0f * frame)}};
  };
}

TEST(Offline, FillsAShortGapAndSaysSo) {
  const auto sets = smooth(90, walker(10, 1));
  for (int frame = 0; frame < 90; ++frame) {
    const Pose& pose = sets[frame].poses.at(0);
    EXPECT_EQ(pose.filled, frame >= 30 && frame < 40);
    EXPECT_THAT(pose.keypoints[0], IsAt(100 + 5.0f * frame, 200, 0.01));
    EXPECT_THAT(pose.box, IsAt(70 + 5.0f * frame, 200, 0.01));
  }
}

TEST(Offline, FillsNoLongGapAndNoCut) {
  EXPECT_EQ(filled_in(smooth(90, walker(16, 1))), 0);
  EXPECT_EQ(filled_in(smooth(90, walker(5, 1, 1))), 0);
}

TEST(Offline, FillsNothingPastMaxPosesOrOnTopOfSomeone) {
  const auto with_stand_in = [](float aside) {
    return [aside](int frame) {
      const bool is_away = frame >= 30 && frame < 35;
      return Measurements{.poses = {person(is_away ? 2 : 1, is_away ? 300 + aside : 300)}};
    };
  };
  EXPECT_EQ(filled_in(smooth(90, with_stand_in(400))), 5);
  EXPECT_EQ(filled_in(smooth(90, with_stand_in(400), 1)), 0);
  EXPECT_EQ(filled_in(smooth(90, with_stand_in(1))), 0);
}

TEST(Offline, JoinsABrokenTrack) {
  const auto sets = smooth(90, walker(10, 2));
  EXPECT_THAT(ids_in(sets), ElementsAre(1));
  EXPECT_EQ(filled_in(sets), 10);
  EXPECT_THAT(ids_in(smooth(150, walker(70, 2))), ElementsAre(1));
}

/// The walker, and from this frame on the people that `others` gives instead.
std::set<int> ids_after(int first, const std::function<std::vector<Pose>(int)>& others) {
  return ids_in(smooth(150, [&](int frame) {
    return frame < first ? walker(200, 1)(frame) : Measurements{.poses = others(frame)};
  }));
}

TEST(Offline, JoinsNobodyWhoMayBeSomeoneElse) {
  EXPECT_THAT(ids_in(smooth(90, walker(10, 2, 1))), ElementsAre(1, 2)) << "across a cut";
  EXPECT_THAT(ids_in(smooth(180, walker(100, 2))), ElementsAre(1, 2)) << "much later";
  const auto looks_different = [](int frame) {
    Measurements measured = walker(10, 2)(frame);
    measured.strangers = {2};
    return measured;
  };
  EXPECT_THAT(ids_in(smooth(90, looks_different)), ElementsAre(1, 2));
  const auto turns_back = [](int frame) { return std::vector{person(2, 550 - 4.0f * frame)}; };
  EXPECT_THAT(ids_after(50, turns_back), ElementsAre(1, 2));
  const auto pair = [](int frame) {
    return std::vector{person(2, 90 + 5.0f * frame), person(3, 130 + 5.0f * frame)};
  };
  EXPECT_THAT(ids_after(40, pair), ElementsAre(1, 2, 3));
  const auto first_returns = [](int frame) {
    std::vector people{person(2, 100 + 5.0f * frame)};
    if (frame > 120) people.push_back(person(1, 100));
    return people;
  };
  EXPECT_THAT(ids_after(40, first_returns), ElementsAre(1, 2));
}

TEST(Offline, KeepsLimbsSteadyFromTheFirstFrame) {
  const auto sets = smooth(150, [](int frame) {
    Pose pose = person(1, 300);
    pose.keypoints.resize(33, pose.keypoints[0]);
    pose.world.resize(33);
    pose.world[25][1] = pose.world[26][1] = 0.37f + 0.05f * std::cos(frame / 5.0f);
    return Measurements{.poses = {pose}};
  });
  const float first = sets[0].poses.at(0).world[25][1];
  EXPECT_NEAR(first, 0.37, 0.01);
  for (const PoseSet& set : sets) EXPECT_NEAR(set.poses.at(0).world[25][1], first, 0.005);
}

TEST(Offline, MeasurementsFollowAScaledFrame) {
  PoseSet set{.measurements = std::make_shared<Measurements>(Measurements{kFilm, 0, {person(1, 300)}})};
  transform(set, Affine::scale(0.5f, 0.5f));
  EXPECT_EQ(set.measurements->picture, (Rect{0, 0, 640, 360}));
  EXPECT_THAT(set.measurements->poses.at(0).keypoints[0], IsAt(150, 100, 0.01));
}

TEST(Offline, GivesNoScoreOutsideThePicture) {
  const auto sets =
      smooth(30, [](int frame) { return Measurements{.poses = {person(1, 300, 500 + 2.1f * frame)}}; });
  for (int frame = 0; frame < 30; ++frame) {
    const Pose& pose = sets[frame].poses.at(0);
    EXPECT_FLOAT_EQ(pose.keypoints[1].score, frame < 10 ? 0.9f : 0);
    EXPECT_LE(pose.box.y + pose.box.height, 720.001);
  }
}

}  // namespace
}  // namespace sinew::test
