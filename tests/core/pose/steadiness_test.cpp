// Ids, smoothing and prediction, which are the same for every family. RTMO's tensors are the simplest to make
// up.

#include <map>
#include <random>
#include <set>

#include "core/pose/measure.h"
#include "tests/core/pose/models.h"

namespace sinew::test {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr float kHeight = 160;

/// A zigzag of joints down from the nose.
struct Person {
  Point nose;
  float score = 0.9f;
};

class Stream {
 public:
  ParserOptions options;
  float noise = 0;
  Size size{640, 640};

  /// The people are in the tensor's pixels, and reach the parser in a random order.
  std::vector<Pose> show(double time, std::vector<Person> people) {
    std::shuffle(people.begin(), people.end(), random_);
    const int64_t count = std::ssize(people);
    const Tensor boxes = filled({1, count, 5}), joints = filled({1, count, 17, 3});
    float* box = boxes.data<float>();
    float* joint = joints.data<float>();
    for (const auto& [nose, score] : people) {
      for (const float value : {nose.x - 2, nose.y, nose.x + 2, nose.y + kHeight, score}) *box++ = value;
      for (int j = 0; j < 17; ++j) {
        *joint++ = nose.x + j % 2 * 20 + noise * normal_(random_);
        *joint++ = nose.y + j * kHeight / 16 + noise * normal_(random_);
        *joint++ = 0.9f;
      }
    }
    parser.update(whole_frame(model_, frame_at(time, size), {{"dets", boxes}, {"keypoints", joints}}),
                  options);
    return at(time);
  }

  std::vector<Pose> at(double time) const { return parser.poses_at(frame_at(time, size), options).poses; }

 private:
  std::shared_ptr<const ModelDescription> model_ = describe(rtmo());
  std::mt19937 random_{1};
  std::normal_distribution<float> normal_;

 public:
  PoseParser parser{model_};
};

std::vector<Person> row_of(int count, float y = 100) {
  std::vector<Person> people;
  for (int i = 0; i < count; ++i) people.push_back({{20 + 600.0f * i / count, y}});
  return people;
}

const Pose& nearest(const std::vector<Pose>& poses, Point nose) {
  return *std::min_element(poses.begin(), poses.end(), [&](const Pose& a, const Pose& b) {
    return distance(position(a.keypoints[0]), nose) < distance(position(b.keypoints[0]), nose);
  });
}

class Jitter : public ::testing::TestWithParam<std::tuple<int, int, float>> {};

TEST_P(Jitter, FallsThreefoldAndAStepIsFollowed) {
  const auto [count, fps, noise] = GetParam();
  Stream stream;
  stream.noise = noise;
  const std::vector<Person> still = row_of(count);
  double squares = 0;
  int samples = 0;
  int frame = 0;
  for (; frame < 120; ++frame) {
    const auto poses = stream.show(1.0 * frame / fps, still);
    ASSERT_THAT(poses, SizeIs(count));
    if (frame < 20) continue;
    for (const Person& person : still) {
      const Pose& pose = nearest(poses, person.nose);
      for (int j = 0; j < 17; j += 2, samples += 2) {
        squares +=
            squared_distance(position(pose.keypoints[j]), {person.nose.x, person.nose.y + j * kHeight / 16});
      }
    }
  }
  EXPECT_LT(std::sqrt(squares / samples), noise / 3);

  const std::vector<Person> moved = row_of(count, 140);
  std::vector<Pose> poses;
  for (const int end = frame + std::max(fps / 10, 2); frame < end; ++frame)
    poses = stream.show(1.0 * frame / fps, moved);
  for (const Person& person : moved) {
    EXPECT_THAT(nearest(poses, person.nose).keypoints[0], IsAt(person.nose.x, 140, 2 + 3 * noise));
    EXPECT_LE(nearest(poses, person.nose).id, count);
  }
}

INSTANTIATE_TEST_SUITE_P(PeopleRateAndNoise, Jitter,
                         ::testing::Combine(::testing::Values(1, 4), ::testing::Values(5, 30),
                                            ::testing::Values(0.5f, 3.0f)));

TEST(Smoothing, CanBeSwitchedOff) {
  Stream stream;
  stream.options.smoothing = false;
  for (int frame = 0; frame < 10; ++frame) {
    const float x = 100 + frame % 2;
    EXPECT_THAT(stream.show(frame / 30.0, {{{x, 100}}})[0].keypoints[0], IsAt(x, 100, 1e-3));
  }
}

TEST(Identities, SurviveShuffledDetectionsAndAShortOcclusion) {
  for (const int fps : {5, 30}) {
    Stream stream;
    stream.noise = 2;
    std::map<size_t, int> ids;
    for (int frame = 0; frame <= 3 * fps; ++frame) {
      const double time = 1.0 * frame / fps;
      const std::vector<Person> all = row_of(8, 100 + 30 * static_cast<float>(time));
      std::vector<Person> seen = all;
      const bool hidden = time > 1 && time < 2;
      if (hidden) seen.erase(seen.begin() + 3, seen.begin() + 5);
      const auto poses = stream.show(time, seen);
      ASSERT_THAT(poses, SizeIs(seen.size()));
      for (size_t i = 0; i < all.size(); ++i) {
        if (hidden && (i == 3 || i == 4)) continue;
        const int id = nearest(poses, all[i].nose).id;
        ASSERT_EQ(id, ids.emplace(i, id).first->second) << "person " << i << " in frame " << frame;
      }
    }
  }
}

TEST(Identities, SurviveACrossingWhetherOrNotOneIsHidden) {
  for (const auto& [fps, hiding] : {std::pair{10, 25}, {30, 25}, {10, 0}, {30, 0}}) {
    Stream stream;
    stream.noise = 1;
    int rightward_id = 0;
    for (int frame = 0; frame <= 4 * fps; ++frame) {
      const float way = 100.0f * frame / fps;
      const Person rightward{{100 + way, 100}}, leftward{{500 - way, 104}};
      const bool hidden = std::abs(way - 200) < static_cast<float>(hiding);
      const auto poses =
          stream.show(1.0 * frame / fps, hidden ? std::vector{rightward} : std::vector{rightward, leftward});
      // On the very same spot, one box suppresses the other.
      if (!hidden && way == 200) continue;
      ASSERT_THAT(poses, SizeIs(hidden ? 1 : 2));
      if (frame == 0) rightward_id = nearest(poses, rightward.nose).id;
      ASSERT_EQ(nearest(poses, rightward.nose).id, rightward_id) << "frame " << frame;
      ASSERT_EQ(nearest(poses, leftward.nose).id, hidden ? rightward_id : 3 - rightward_id)
          << "frame " << frame;
    }
  }
}

TEST(Identities, AreNeverUsedAgainAfterALongAbsenceOrAReset) {
  Stream stream;
  EXPECT_EQ(stream.show(0, row_of(1))[0].id, 1);
  for (const double time : {1, 2, 3}) EXPECT_THAT(stream.show(time, {}), IsEmpty());
  EXPECT_EQ(stream.show(4, row_of(1))[0].id, 2);
  stream.parser.reset();
  EXPECT_THAT(stream.at(4), IsEmpty());
  EXPECT_EQ(stream.show(0, row_of(1))[0].id, 3);
}

TEST(Identities, OutlastAChangeOfResolutionAndRepeatedTimes) {
  Stream stream;
  stream.show(0, {{{100, 100}}});
  stream.size = {320, 320};
  EXPECT_THAT(stream.at(0.01)[0].keypoints[0], IsAt(50, 50, 0.01));
  for (const float x : {100.0f, 110.0f}) {
    const Pose pose = stream.show(0.1, {{{x, 100}}})[0];
    EXPECT_EQ(pose.id, 1);
    EXPECT_THAT(pose.keypoints[0], IsAt(x / 2, 50, 0.01));
  }
}

TEST(Evidence, StartingNeedsMoreThanKeeping) {
  Stream stream;
  stream.options.min_score = 0.5f;
  const std::vector<Person> faint{{{100, 100}, 0.55f}};
  EXPECT_THAT(stream.show(0, faint), SizeIs(1)) << "a photo has no second frame";
  EXPECT_THAT(stream.show(0.1, faint), SizeIs(1));

  const std::vector<Person> three{faint[0], {{300, 100}, 0.55f}, {{500, 100}, 0.7f}};
  EXPECT_THAT(stream.show(0.2, three), SizeIs(2));
  EXPECT_THAT(stream.show(0.3, three), SizeIs(2));
  EXPECT_THAT(stream.show(0.4, three), SizeIs(3)) << "persistence is evidence too";
  EXPECT_THAT(stream.show(0.5, {{{100, 100}, 0.45f}}), IsEmpty());
}

TEST(Limits, OnlyMaxPosesLimitsThePeople) {
  for (const int count : {0, 1, 3, 20, 100}) {
    Stream stream;
    stream.options.max_poses = std::max(count, 20);
    std::set<int> ids;
    for (int frame = 0; frame < 3; ++frame) {
      const auto poses = stream.show(frame / 30.0, row_of(count));
      EXPECT_THAT(poses, SizeIs(count));
      for (const Pose& pose : poses) ids.insert(pose.id);
    }
    EXPECT_THAT(ids, SizeIs(count));
  }
}

TEST(Limits, SomeoneKnownKeepsTheirPlace) {
  Stream stream;
  stream.options.max_poses = 1;
  EXPECT_THAT(stream.show(0, {{{100, 100}, 0.8f}, {{400, 100}, 0.7f}})[0].keypoints[0], IsAt(100, 100, 0.01));
  const auto poses = stream.show(0.1, {{{100, 100}, 0.7f}, {{400, 100}, 0.9f}});
  ASSERT_THAT(poses, SizeIs(1));
  EXPECT_THAT(poses[0].keypoints[0], IsAt(100, 100, 0.01));
}

TEST(Blinking, AResultLastsUntilMaxAgeOrAnEmptyOne) {
  Stream stream;
  stream.options.max_age = 500ms;
  stream.show(1, row_of(2));
  for (const double time : {1.03, 1.2, 1.5}) EXPECT_THAT(stream.at(time), SizeIs(2));
  EXPECT_EQ(stream.parser.poses_at(frame_at(1.5), stream.options).source_pts, 1s);
  EXPECT_THAT(stream.at(1.51), IsEmpty());
  EXPECT_EQ(stream.parser.poses_at(frame_at(1.51), stream.options).source_pts, std::nullopt);
  stream.show(2, row_of(2));
  EXPECT_THAT(stream.show(2.1, {}), IsEmpty());
}

TEST(Blinking, AResultIsNotStretchedOntoFramesOfAnotherShape) {
  Stream stream;
  stream.show(1, row_of(2));
  const PoseSet set = stream.parser.poses_at(frame_at(1.03, {360, 640}), stream.options);
  EXPECT_THAT(set.poses, IsEmpty());
  EXPECT_EQ(set.source_pts, std::nullopt);
}

TEST(Prediction, LeadsSteadyMotionButNeverFliesOff) {
  Stream stream;
  stream.options.max_age = 100s;
  for (int result = 0; result <= 10; ++result) stream.show(result / 10.0, {{{100 + 20.0f * result, 100}}});
  EXPECT_THAT(stream.at(1.066)[0].keypoints[0], IsAt(313.2, 100, 4));
  EXPECT_THAT(stream.at(60)[0].keypoints[0], IsAt(300, 100, kHeight / 3));
  stream.options.prediction = false;
  EXPECT_THAT(stream.at(1.066)[0].keypoints[0], IsAt(300, 100, 2));
}

TEST(Prediction, LeavesJitterAlone) {
  Stream stream;
  stream.options.smoothing = false;
  for (int result = 0; result <= 10; ++result)
    stream.show(result / 10.0, {{{100 + 8.0f * (result % 2), 100}}});
  EXPECT_THAT(stream.at(1.09)[0].keypoints[0], IsAt(100, 100, 0.01));
}

TEST(Geometry, PosesComeInStoredPixelsAndMayCrossTheEdge) {
  Stream stream;
  stream.show(0, {{{-10, 600}}});
  FrameStamp frame = frame_at(0);
  frame.geometry.mirrored = true;
  const Pose pose = stream.parser.poses_at(frame, {}).poses.at(0);
  EXPECT_THAT(pose.keypoints[16], IsAt(650, 760, 0.01));
  EXPECT_THAT(pose.box, IsAt(640, 600, 0.01));
}

}  // namespace
}  // namespace sinew::test
