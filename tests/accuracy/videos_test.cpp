// Tracking on real video. The times and places of people in the clips are model-labelled.

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/pose/measure.h"
#include "tests/accuracy/chains.h"

namespace sinew::test {
namespace {

using ::testing::SizeIs;

const std::string kSquats = "videos/tfjs_pose_squats.mp4";

Point hips_of(const Pose& pose) {
  const size_t left = pose.keypoints.size() == 33 ? 23 : 11;
  return centre(from_corners(position(pose.keypoints[left]), position(pose.keypoints[left + 1])));
}

TEST(Squats, BlazePoseAgreesWithItsPublisher) {
  SKIP_WITHOUT_DATA();
  const auto expected =
      nlohmann::json::parse(std::ifstream(data_path("expected/blazepose/pose_squats.full.json")));
  const auto sets = poses_of(decoded(kSquats) + blazepose());
  ASSERT_GE(sets.size(), expected.size());
  double sum = 0;
  for (size_t frame = 0; frame < expected.size(); ++frame) {
    ASSERT_THAT(sets[frame].poses, SizeIs(1)) << "frame " << frame;
    const Pose& pose = sets[frame].poses[0];
    EXPECT_EQ(pose.id, 1);
    for (size_t joint = 0; joint < 33; ++joint) {
      sum +=
          distance(position(pose.keypoints[joint]), {expected[frame][joint][0], expected[frame][joint][1]});
    }
  }
  EXPECT_LT(report("mean error in pixels", sum / 33 / expected.size()), 10);
}

TEST(Squats, MoveNetFollowsThemWithACrop) {
  SKIP_WITHOUT_DATA();
  const auto sets = poses_of(decoded(kSquats) + stage("movenet_lightning_fp16.tflite"));
  for (const PoseSet& set : sets)
    ASSERT_THAT(set.poses, ::testing::ElementsAre(::testing::Field(&Pose::id, 1)));
  for (const int lowest : {10, 34, 59}) {
    EXPECT_GT(hips_of(sets.at(lowest).poses[0]).y, hips_of(sets[0].poses[0]).y + 100) << "frame " << lowest;
  }
}

TEST(Squats, TheDetectorRestsAtThirtyFramesASecond) {
  SKIP_WITHOUT_DATA();
  Pipeline pipeline(decoded(kSquats) + " ! videorate ! video/x-raw,framerate=30/1" + blazepose() + kSink);
  const auto& sets = pipeline.collect_poses("sink");
  pipeline.run_or_throw();
  ASSERT_GT(sets.size(), 300u);
  for (const PoseSet& set : sets) ASSERT_THAT(set.poses, SizeIs(1));
  EXPECT_LT(report("share of frames searched", pipeline.stat("detector", "frames-inferred") / sets.size()),
            0.1);
}

TEST(Squats, TheDefaultFollowsThemByTheirJointsWhileItsFinderRests) {
  SKIP_WITHOUT_DATA();
  const auto expected =
      nlohmann::json::parse(std::ifstream(data_path("expected/blazepose/pose_squats.full.json")));
  Pipeline pipeline(decoded(kSquats) + posedetect("search-interval=2000") + kSink);
  const auto& sets = pipeline.collect_poses("sink");
  pipeline.run_or_throw();
  ASSERT_GE(sets.size(), expected.size());
  double sum = 0;
  for (size_t frame = 0; frame < expected.size(); ++frame) {
    ASSERT_THAT(sets[frame].poses, ::testing::ElementsAre(::testing::Field(&Pose::id, 1)))
        << "frame " << frame;
    const auto hip = [&](int joint) { return Point{expected[frame][joint][0], expected[frame][joint][1]}; };
    sum += distance(hips_of(sets[frame].poses[0]), centre(from_corners(hip(23), hip(24))));
  }
  EXPECT_EQ(sets[0].skeleton->name, "halpe-26");
  EXPECT_LT(report("mean distance from BlazePose's hips in pixels", sum / expected.size()), 25);
  EXPECT_LT(
      report("share of frames searched", pipeline.stat("detect", "detector-frames-inferred") / sets.size()),
      0.15);
}

/// Checks the visitors' ids, and gives the seconds of the longest track in the empty room between them.
double follow_visitors(const std::string& chain) {
  // In frames, at ten a second.
  constexpr std::pair<int, int> kInFullView[] = {{80, 180},  {250, 430},  {530, 680},
                                                 {770, 850}, {950, 1180}, {1260, 1340}};
  constexpr std::pair<int, int> kEmpty[] = {{0, 55},    {200, 223},   {450, 503},  {703, 743},
                                            {870, 923}, {1203, 1233}, {1363, 1390}};
  const auto sets = poses_of(decoded("videos/intel_one-by-one-person-detection.mp4") + chain);
  const auto frames_of_ids = [&](int first, int last) {
    std::map<int, int> frames;
    for (int frame = first; frame < last; ++frame) {
      for (const Pose& pose : sets.at(frame).poses) ++frames[pose.id];
    }
    return frames;
  };

  std::set<int> visitors;
  for (const auto& [first, last] : kInFullView) {
    const auto frames = frames_of_ids(first, last);
    EXPECT_THAT(frames, ::testing::ElementsAre(::testing::Pair(::testing::_, last - first)))
        << "from frame " << first;
    for (const auto& [id, count] : frames) visitors.insert(id);
  }
  EXPECT_THAT(visitors, SizeIs(6));
  EXPECT_THAT(frames_of_ids(kEmpty[0].first, kEmpty[0].second), ::testing::IsEmpty());
  int longest = 0;
  for (const auto& [first, last] : kEmpty) {
    for (const auto& [id, count] : frames_of_ids(first, last)) longest = std::max(longest, count);
  }
  return report("longest track in an empty room, in seconds", longest / 10.0);
}

TEST(Visitors, EachKeepsOneIdAndTheRoomIsEmptyBetweenThem) {
  SKIP_WITHOUT_DATA();
  EXPECT_EQ(follow_visitors(posedetect()), 0);
}

TEST(Visitors, EachKeepsOneIdWithBlazePoseAndTheTableIsSoonNobody) {
  SKIP_WITHOUT_DATA();
  EXPECT_LT(follow_visitors(blazepose()), 1);
}

struct Waypoint {
  int frame;
  Point hips;
};

/// The share of a path's frames in which a pose is on it.
double share_tracked(const std::vector<PoseSet>& sets, const std::vector<Waypoint>& path) {
  constexpr float kNear = 100;
  int tracked = 0;
  for (size_t leg = 1; leg < path.size(); ++leg) {
    const auto& [first, from] = path[leg - 1];
    const auto& [last, to] = path[leg];
    for (int frame = first; frame < last; ++frame) {
      const float way = static_cast<float>(frame - first) / static_cast<float>(last - first);
      const Point hips{std::lerp(from.x, to.x, way), std::lerp(from.y, to.y, way)};
      const auto& poses = sets.at(frame).poses;
      tracked += std::any_of(poses.begin(), poses.end(),
                             [&](const Pose& pose) { return distance(hips_of(pose), hips) < kNear; });
    }
  }
  return static_cast<double>(tracked) / (path.back().frame - path.front().frame);
}

const std::string kSports = "videos/sports2d_demo.mp4";
const std::vector<Waypoint> kJumper{
    {0, {650, 280}},    {110, {660, 280}},  {130, {765, 280}},  {160, {800, 280}},  {170, {880, 260}},
    {180, {1000, 330}}, {190, {1065, 700}}, {200, {1115, 780}}, {210, {1245, 725}}, {220, {1435, 740}}};
const std::vector<Waypoint> kWalker{{40, {1540, 750}}, {60, {1425, 750}}, {190, {105, 745}}};

TEST(SmallPeople, TheDefaultFindsBothAndNobodyElse) {
  SKIP_WITHOUT_DATA();
  const auto sets = poses_of(decoded(kSports) + posedetect());
  EXPECT_GT(report("share of the jumper's frames", share_tracked(sets, kJumper)), 0.87);
  EXPECT_GT(report("share of the walker's frames", share_tracked(sets, kWalker)), 0.9);
  for (const PoseSet& set : sets) ASSERT_LE(set.poses.size(), 2u);
}

TEST(SmallPeople, BlazePoseFindsBothWithTiles) {
  SKIP_WITHOUT_DATA();
  const auto sets = poses_of(decoded(kSports) + blazepose("tiles=4"));
  EXPECT_GT(report("share of the jumper's frames", share_tracked(sets, kJumper)), 0.9);
  EXPECT_GT(report("share of the walker's frames", share_tracked(sets, kWalker)), 0.97);
}

}  // namespace
}  // namespace sinew::test
