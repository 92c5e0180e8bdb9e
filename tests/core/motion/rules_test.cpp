#include "core/motion/rules.h"

#include <fstream>
#include <functional>
#include <map>
#include <random>

#include "core/motion/angles.h"
#include "core/motion/event_target.h"
#include "tests/core/motion/puppet.h"
#include "tests/support/data.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::FloatNear;
using testing::IsEmpty;
using testing::Key;
using testing::Pair;
using People = std::vector<Pose>;

constexpr const char* kRightHalf = "[door]\ntype=zone\npolygon=0.5,0;1,0;1,1;0.5,1\n";
constexpr const char* kGate = "[gate]\ntype=line\npoints=0.5,0.4;0.5,1\n";
constexpr const char* kSquats = "[squats]\ntype=repetition\nangle=left_knee\nbelow=120\nabove=150\n";
constexpr const char* kFall = "[fall]\ntype=fall\n";

std::map<std::string, float> by_name(const std::vector<Angle>& angles) {
  std::map<std::string, float> found;
  for (const auto& [name, degrees] : angles) found[name] = degrees;
  return found;
}

TEST(Angles, AreThoseOfTheBodyHoweverTheFrameIsStored) {
  for (int turn = 0; turn < 8; ++turn) {
    const FrameGeometry geometry{{900, 1400}, {10, 20, 800, 1300}, 1.5f, static_cast<Orientation>(turn)};
    PoseSet set = set_of({Puppet().knees(100)});
    transform(set, geometry.upright_to_stored());
    add_angles(set, geometry);
    auto angles = by_name(set.poses[0].angles);
    const std::map<std::string, float> expected{{"left_knee", 100}, {"right_hip", 96},    {"left_elbow", 180},
                                                {"neck", 180},      {"left_shoulder", 0}, {"trunk", 32},
                                                {"left_thigh", 52}, {"right_shin", 28}};
    for (const auto& [name, degrees] : expected) EXPECT_NEAR(angles.at(name), degrees, 0.05) << name << turn;
    EXPECT_THAT(set.poses[0].world_angles, IsEmpty());
  }
}

TEST(Angles, AreAbsentWhereAJointIsNotSeenOrTwoCoincide) {
  PoseSet set = set_of({Puppet()});
  set.poses[0].keypoints[15].score = 0.29f;
  add_angles(set, FrameGeometry::whole(Puppet::kPicture));
  const auto angles = by_name(set.poses[0].angles);
  for (const char* name : {"left_knee", "left_shin", "shoulders"})
    EXPECT_FALSE(angles.contains(name)) << name;
  EXPECT_THAT(angles, Contains(Key("right_knee")));
}

TEST(Angles, InTheWorldSeeABendThatPointsAtTheCamera) {
  PoseSet set{.skeleton = find_skeleton("blazepose-33"), .poses = {{}}};
  Pose& pose = set.poses[0];
  pose.keypoints.resize(33);
  pose.world.resize(33);
  const std::map<int, std::array<float, 3>> leg{{23, {0, 0, 0}}, {25, {0, 0.3f, -0.3f}}, {27, {0, 0.6f, 0}}};
  for (const auto& [joint, place] : leg) {
    pose.world[joint] = place;
    pose.keypoints[joint] = {50, 100 * place[1], 0, 1};
  }
  add_angles(set, FrameGeometry::whole({100, 100}));
  EXPECT_NEAR(by_name(pose.angles).at("left_knee"), 180, 0.01);
  EXPECT_THAT(by_name(pose.world_angles),
              ElementsAre(Pair("left_knee", FloatNear(90, 0.01f)), Pair("left_shin", FloatNear(45, 0.01f)),
                          Pair("left_thigh", FloatNear(45, 0.01f))));
}

TEST(Angles, EverySkeletonHasSome) {
  for (const char* name : {"coco-17", "blazepose-33", "mpii-16", "halpe-26", "coco-wholebody-133"})
    EXPECT_THAT(angle_names(*find_skeleton(name)), testing::IsSupersetOf({"left_knee", "neck", "trunk"}))
        << name;
  EXPECT_EQ(angle_names(*find_skeleton("blazepose-33")), standard_angle_names());
  EXPECT_EQ(angle_names(*find_skeleton("coco-wholebody-133")), standard_angle_names());
  EXPECT_THAT(angle_names({"arm", {"base", "hinge", "tip"}, {{0, 1}, {1, 2}}}), ElementsAre("hinge"));
}

/// Plays scenes to a monitor, at each of several frame rates, with two pixels of noise on every joint.
class Scenes : public testing::TestWithParam<int> {
 protected:
  void watch(const std::string& rules) {
    monitor_ = Monitor(Rules::parse(rules));
    events_.clear();
  }

  /// The scene's argument runs from 0 to 1.
  void play(float duration, const std::function<People(float)>& scene) {
    const int frames = std::max(1, static_cast<int>(std::lround(duration * static_cast<float>(GetParam()))));
    std::normal_distribution<float> noise(0, 2);
    for (int frame = 1; frame <= frames; ++frame) {
      PoseSet set = set_of(scene(static_cast<float>(frame) / static_cast<float>(frames)));
      for (Pose& pose : set.poses) {
        for (Keypoint& joint : pose.keypoints)
          joint = {joint.x + noise(random_), joint.y + noise(random_), 0, joint.score};
        pose.box.x += noise(random_);
      }
      now_ += Time(1s) / GetParam();
      take(monitor_.update({now_, Puppet::kPicture}, set));
    }
  }
  void hold(float duration, const People& people) {
    play(duration, [&](float) { return people; });
  }
  void walk(float from, float to, Puppet who = {}) {
    play(std::abs(to - from) / 300, [&](float t) {
      who.x = std::lerp(from, to, t);
      return People{who};
    });
  }
  void squat(Puppet who = {}, const People& others = {}) {
    play(2, [&](float t) {
      People people = others;
      people.push_back(who.knees(135 + 45 * std::cos(t * 2 * std::numbers::pi_v<float>)));
      return people;
    });
  }
  /// A falling body gathers speed.
  void topple(float duration, float degrees = 90) {
    play(duration, [&](float t) { return People{Puppet().toppled(degrees * t * t)}; });
  }

  void take(const std::vector<RuleEvent>& events) {
    events_.insert(events_.end(), events.begin(), events.end());
  }

  /// As in `cross 1 left 2`: the event, the id, and the direction and the count if there are any.
  std::vector<std::string> story() const {
    std::vector<std::string> lines;
    for (const RuleEvent& event : events_) {
      lines.push_back(
          concat(event.event, " ", event.id, event.direction.empty() ? "" : " ", event.direction));
      if (event.count) lines.back() += concat(" ", *event.count);
    }
    return lines;
  }

  Monitor monitor_{Rules()};
  std::vector<RuleEvent> events_;
  Time now_{0};
  std::mt19937 random_{1};
};

const auto kOneVisit = ElementsAre("enter 1", "count 1 1", "leave 1", "count 1 0");

TEST_P(Scenes, AVisitHasItsTrueLength) {
  watch(kRightHalf);
  walk(340, 940);
  hold(3, {Puppet{.x = 940}});
  EXPECT_EQ(monitor_.status()[0].count, 1);
  walk(940, 340);
  ASSERT_THAT(story(), kOneVisit);
  EXPECT_NEAR(seconds(*events_[0].onset_pts), 1, 0.25);
  EXPECT_NEAR(seconds(*events_[2].duration), 5, 0.3);
  EXPECT_GT(events_[2].pts, events_[2].onset_pts);
}

TEST_P(Scenes, LoiteringOnABorderCountsOnce) {
  watch(concat(kRightHalf, kGate));
  walk(340, 630);
  play(20, [](float t) { return People{Puppet{.x = 630 + 35 * std::sin(60 * t)}}; });
  walk(630, 940);
  EXPECT_THAT(story(), ElementsAre("enter 1", "count 1 1", "cross 1 right 1"));
}

TEST_P(Scenes, AnOcclusionAndNewIdsAreOneVisit) {
  watch(kRightHalf);
  walk(500, 800);
  hold(1.5f, {});
  hold(1, {Puppet{.x = 800}});
  hold(1, {Puppet{.id = 2, .x = 810}});
  hold(1, {});
  hold(1, {Puppet{.id = 3, .x = 850}});
  hold(0.6f, {Puppet{.id = 3, .x = 850}, Puppet{.id = 4, .x = 853}});
  hold(3, {Puppet{.id = 4, .x = 850}});
  hold(3, {});
  EXPECT_THAT(story(), kOneVisit);
}

TEST_P(Scenes, ADoubleThatDriftsALittleIsTheSameVisit) {
  watch(kRightHalf);
  const Puppet second{.id = 2, .x = 900};
  hold(1, {Puppet{.x = 900}});
  hold(0.2f, {Puppet{.x = 900}, second});
  hold(0.4f, {Puppet{.x = 900, .stature = 280}, second});
  hold(3, {second});
  hold(3, {});
  EXPECT_THAT(story(), kOneVisit);
}

TEST_P(Scenes, AStrangerWhoTookSomeonesPlaceIsCountedWhenTheyComeBack) {
  watch(kRightHalf);
  hold(1, {Puppet{.x = 900}});
  hold(1, {Puppet{.id = 2, .x = 930}});
  hold(1, {Puppet{.x = 800}, Puppet{.id = 2, .x = 930}});
  EXPECT_THAT(story(), ElementsAre("enter 1", "count 1 1", "enter 2", "count 2 2"));
}

TEST_P(Scenes, WhoeverComesInWhereAnotherWalkedOutIsNew) {
  watch(kRightHalf);
  walk(700, 1250);
  hold(0.6f, {});
  walk(1230, 700, {.id = 2});
  EXPECT_THAT(story(), ElementsAre("enter 1", "count 1 1", "enter 2", "count 2 2", "leave 1", "count 1 1"));
}

TEST_P(Scenes, AFlickerIsNobodyButARunnerIsSomebody) {
  watch("[strip]\ntype=zone\npolygon=0.42,0;0.58,0;0.58,1;0.42,1");
  hold(0.1f, {Puppet{.id = 9}});
  hold(3, {});
  play(1.2f, [](float t) { return People{Puppet{.x = 30 + 1200 * t}}; });
  hold(3, {});
  EXPECT_THAT(story(), kOneVisit);
}

TEST_P(Scenes, AnchorsAndDelaysChooseWhoIsInside) {
  const std::string floor = "type=zone\npolygon=0,0.8;1,0.8;1,1;0,1\n";
  watch(concat("[centre]\n", floor, "[feet]\nanchor=feet\n", floor, "[ankle]\nanchor=left_ankle\n", floor,
               "[loiter]\nanchor=feet\ndelay=5\n", floor));
  const auto counts = [&] {
    std::vector<int> all;
    for (const RuleStatus& rule : monitor_.status()) all.push_back(rule.count);
    return all;
  };
  hold(4, {Puppet{.y = 715}});
  EXPECT_THAT(counts(), ElementsAre(0, 1, 1, 0));
  hold(2, {Puppet{.y = 715}});
  EXPECT_THAT(counts(), ElementsAre(0, 1, 1, 1));
}

TEST_P(Scenes, ALongDelayOutlastsJitterAndOcclusionButNotAWalkOutside) {
  const std::string rules = concat(kRightHalf, "delay=30\npatience=60");
  for (const auto& [duration, meanwhile, events] : {std::tuple{0.2f, People{Puppet{.x = 610}}, 2u},
                                                    {12, {}, 2u},
                                                    {5, {Puppet{.x = 610}}, 0u},
                                                    {1, {Puppet{.x = 500}}, 0u}}) {
    watch(rules);
    for (int round = 0; round < 3; ++round) {
      hold(20, {Puppet{.x = 660}});
      hold(duration, meanwhile);
    }
    EXPECT_EQ(events_.size(), events) << duration;
  }
}

TEST_P(Scenes, AnOutageIsNoLingeringAndALongOneEndsAVisit) {
  const auto lose_camera_for = [&](Time outage) {
    take(monitor_.update({.pts = now_ + 1ns, .camera_lost = true}, {}));
    now_ += outage;
  };
  watch(concat(kRightHalf, "delay=5"));
  hold(1, {Puppet{.x = 900}});
  lose_camera_for(60s);
  hold(3, {Puppet{.id = 2, .x = 900}});
  EXPECT_THAT(story(), IsEmpty());
  hold(2, {Puppet{.id = 2, .x = 900}});
  lose_camera_for(1h);
  hold(1, {Puppet{.id = 3, .x = 900}});
  ASSERT_THAT(story(), kOneVisit);
  EXPECT_NEAR(seconds(*events_[2].duration), 66, 0.5);
}

TEST_P(Scenes, ALastFrameThatGoesWrongIsNoCrossingAndNoExit) {
  watch(kGate);
  hold(1, {Puppet{.x = 620}});
  hold(0, {Puppet{.x = 635}});
  hold(3, {});
  hold(1, {Puppet{.x = 500}});
  EXPECT_THAT(story(), IsEmpty());

  watch(kRightHalf);
  hold(1, {Puppet{.x = 900}});
  hold(0, {});
  EXPECT_THAT(monitor_.finish(), IsEmpty());
}

TEST_P(Scenes, AtTheEndOnlyThoseOutOfSightLeave) {
  watch(kRightHalf);
  hold(1, {Puppet{.x = 700}, Puppet{.id = 2, .x = 1100}});
  hold(0.5f, {Puppet{.x = 700}});
  take(monitor_.finish());
  take(monitor_.finish());
  EXPECT_THAT(story(), ElementsAre("enter 1", "count 1 1", "enter 2", "count 2 2", "leave 2", "count 2 1"));
}

TEST_P(Scenes, NobodyLeavesWhileTheCameraIsLostAndEverybodyWhenTimeGoesBack) {
  watch(concat(kRightHalf, kGate));
  hold(1, {Puppet{.x = 900}});
  take(monitor_.update({.pts = now_ + 1ns, .camera_lost = true}, {}));
  now_ += 60s;
  hold(0.5f, {});
  hold(1, {Puppet{.id = 2, .x = 900}});
  EXPECT_EQ(events_.size(), 2u);
  now_ = 0s;
  hold(1, {Puppet{.id = 2, .x = 300}});
  EXPECT_THAT(story(), kOneVisit);
}

TEST_P(Scenes, ALineCountsEachDirectionAndNotWhoGoesRoundIt) {
  watch(kGate);
  walk(300, 900);
  walk(900, 660);
  walk(660, 300, {.id = 2});
  hold(11, {});
  walk(300, 900, {.id = 3, .y = 300, .stature = 200});
  hold(11, {});
  walk(300, 660, {.id = 4});
  hold(3, {});
  EXPECT_THAT(story(), ElementsAre("cross 1 right 1", "cross 1 left 1", "cross 4 right 2"));
  EXPECT_THAT(monitor_.status()[0].by_direction, ElementsAre(Pair("left", 1), Pair("right", 2)));

  for (const char* points : {"0,0.5;1,0.5", "1,0.5;0,0.5"}) {
    watch(concat("[step]\ntype=line\npoints=", points));
    play(2, [](float t) { return People{Puppet{.y = 400 + 300 * t}}; });
    EXPECT_THAT(story(), ElementsAre("cross 1 down 1"));
  }
}

TEST_P(Scenes, RepetitionsAreEachPersonsOwnAndOutlastAnId) {
  watch(kSquats);
  const People bystander{Puppet{.id = 1, .x = 200, .stature = 500}};
  squat({.id = 2}, bystander);
  squat({.id = 2}, bystander);
  hold(1, bystander);
  squat({.id = 3}, bystander);
  EXPECT_THAT(story(), ElementsAre("repetition 2 1", "repetition 2 2", "repetition 2 3"));
  EXPECT_THAT(monitor_.status()[0].by_pose, ElementsAre(Pair(1, 0), Pair(3, 3)));
}

TEST_P(Scenes, ARepetitionNeedsTheWholeWayFromAboveToBelow) {
  watch(kSquats);
  hold(1, {Puppet().knees(90)});
  hold(1, {Puppet()});
  hold(1, {Puppet().knees(135)});
  EXPECT_THAT(story(), IsEmpty());
  play(10, [](float t) { return People{Puppet().knees(120 + 15 * std::sin(40 * t))}; });
  EXPECT_THAT(story(), ElementsAre("repetition 1 1"));
}

TEST_P(Scenes, ARepetitionCanWaitForItsBottomOrItsEnd) {
  std::vector<Time> delays;
  for (const char* when : {"bottom", "above"}) {
    watch(concat(kSquats, "when=", when));
    const Time start = now_;
    squat();
    ASSERT_THAT(story(), ElementsAre("repetition 1 1"));
    EXPECT_NEAR(seconds(*events_[0].onset_pts - start), 1, 0.21);
    EXPECT_NEAR(*events_[0].angle, 90, 7);
    delays.push_back(*events_[0].pts - start);
  }
  EXPECT_LT(delays[0], delays[1]);
}

TEST_P(Scenes, WalkingIsNoSquat) {
  const auto steps = [&](const std::string& rules, float speed) {
    watch(rules);
    play(3, [&](float t) {
      Pose pose = Puppet{.x = 100 + 3 * speed * t};
      // The left ankle swings back until the knee is bent by 75 degrees.
      const float bend = 1.3f * std::max(0.0f, -std::sin(t * 6 * std::numbers::pi_v<float>));
      pose.keypoints[15].x -= 96 * std::sin(bend);
      pose.keypoints[15].y -= 96 * (1 - std::cos(bend));
      return People{pose};
    });
    return events_.size();
  };
  EXPECT_EQ(steps(kSquats, 280), 0u);
  EXPECT_EQ(steps(concat(kSquats, "walking=count"), 280), 3u);
  EXPECT_EQ(steps(kSquats, 0), 3u);
  EXPECT_EQ(steps("[s]\ntype=repetition\nangle=left_knee;right_knee\nbelow=120\nabove=150", 0), 0u);
  EXPECT_EQ(steps("[s]\ntype=repetition\njoints=left_hip,left_knee,left_ankle\nbelow=120\nabove=150", 0), 3u);
}

TEST_P(Scenes, AFallIsReportedOnceAndSoIsGettingUp) {
  for (const float degrees : {90.0f, -85.0f}) {
    watch(kFall);
    hold(1, {Puppet()});
    topple(1, degrees);
    hold(3, {Puppet().toppled(degrees)});
    EXPECT_EQ(monitor_.status()[0].count, 1);
    hold(30, {});
    hold(2, {Puppet{.id = 2}.toppled(degrees)});
    hold(2, {Puppet{.id = 2, .shin = degrees, .thigh = degrees}});
    EXPECT_THAT(story(), ElementsAre("fall 1"));
    hold(1, {Puppet{.id = 2}});
    ASSERT_THAT(story(), ElementsAre("fall 1", "recover 1"));
    EXPECT_NEAR(seconds(*events_[1].duration), 37.2, 0.4);
    EXPECT_EQ(monitor_.status()[0].count, 0);
  }
}

TEST_P(Scenes, SomeoneWhoIsLostOnTheFloorHasFallen) {
  watch(kFall);
  hold(1, {Puppet()});
  topple(0.8f);
  hold(2, {});
  EXPECT_THAT(story(), ElementsAre("fall 1"));
}

TEST_P(Scenes, RunningOutUnderAHighCameraIsNoFall) {
  watch(kFall);
  hold(1, {Puppet{.y = 300, .stature = 250}});
  play(1, [](float t) { return People{Puppet{.y = 300 + 400 * t, .stature = 250}}; });
  hold(3, {});
  EXPECT_THAT(story(), IsEmpty());
}

TEST_P(Scenes, SittingBendingAndLyingDownSlowlyAreNoFalls) {
  const std::map<std::string, std::pair<float, Puppet>> moves{
      {"dropping into a chair", {0.4f, {.thigh = -90}}},
      {"sitting on the floor", {0.6f, {.shin = -85, .thigh = -90, .trunk = -10}}},
      {"touching the toes", {0.5f, {.trunk = 140}}},
      {"stooping", {0.5f, {.shin = 20, .thigh = -50, .trunk = 85}}},
      {"a deep squat", {0.5f, Puppet().knees(50)}},
      {"lying down", {3.0f, Puppet().toppled(90)}}};
  for (const auto& [name, move] : moves) {
    const Puppet& end = move.second;
    watch(kFall);
    hold(1, {Puppet()});
    play(move.first, [&](float t) {
      return People{Puppet{.shin = end.shin * t, .thigh = end.thigh * t, .trunk = end.trunk * t}};
    });
    hold(4, {end});
    EXPECT_THAT(story(), IsEmpty()) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(FramesASecond, Scenes, testing::Values(5, 12, 30),
                         testing::PrintToStringParamName());

TEST(Repetitions, OneWildFrameIsNone) {
  Monitor monitor(Rules::parse(kSquats));
  for (const float knees : {178, 176, 60, 177, 178})
    EXPECT_THAT(monitor.update({.size = Puppet::kPicture}, set_of({Puppet().knees(knees)})), IsEmpty());
}

TEST(Repetitions, ABendTowardsTheCameraCountsIfTheLegLooksShorter) {
  const auto count = [](const std::string& space, bool looks_shorter) {
    Monitor monitor(Rules::parse(kSquats + space));
    for (float depth = 0; depth < 0.3f; depth += 0.01f) {
      const float drop = std::sqrt(0.16f - depth * depth);
      Pose pose{.id = 1, .box = {0, 0, 100, 200}, .keypoints = std::vector<Keypoint>(33)};
      pose.world.resize(33);
      for (int i = 0; i < 3; ++i) {
        pose.world[23 + 2 * i] = {0, static_cast<float>(i) * drop, i == 1 ? -depth : 0};
        pose.keypoints[23 + 2 * i] = {
            50, 200 - static_cast<float>(2 - i) * 100 * (looks_shorter ? drop : 0.4f), 0, 1};
      }
      monitor.update({.size = {100, 200}}, {find_skeleton("blazepose-33"), {pose}});
    }
    return monitor.status()[0].count;
  };
  EXPECT_EQ(count("", true), 1);
  EXPECT_EQ(count("", false), 0);
  EXPECT_EQ(count("space=world", false), 1);
  EXPECT_EQ(count("space=picture", true), 0);
}

TEST(RulesFile, AMistakeNamesItsRuleAndKey) {
  const std::string zone = "type=zone\npolygon=0,0;1,0;1,1\n";
  const std::string squats = "type=repetition\nangle=left_knee\n";
  const std::map<std::string, std::string> mistakes{
      {"", "key type: it is missing"},
      {"type=area", "key type: 'area' is not one of zone, line"},
      {"type=zone", "key polygon: it is missing"},
      {"type=zone\npolygon=", "key polygon: it has no value"},
      {"type=zone\npolygone=0,0;1,0;1,1", "key polygone: a rule of type zone has no such key"},
      {"type=zone\npolygon=0,0;1,1", "key polygon: a zone needs three"},
      {"type=zone\npolygon=0,0;0.5,0.5;1,1", "key polygon: its corners lie on one line"},
      {"type=zone\npolygon=0,0;640,0;640,480", "key polygon: '640,0' is outside the picture"},
      {"type=zone\npolygon=0,5,0;1,0;1,1", "key polygon: '0,5,0' is not a point"},
      {"type=zone\npolygon=nan,0;1,0;1,1", "key polygon: 'nan' is not a number"},
      {zone + "anchor=tail", "key anchor: 'tail' is not"},
      {zone + "delay=-1", "key delay: -1 is not from 0"},
      {zone + "delay=1\ndelay=2", "key delay: it is set twice"},
      {zone + "[a b]\n" + zone, "key type: it is set twice, or two rules have this name"},
      {"type=line\npoints=0,0;0,0", "key points: its two ends are the same"},
      {"type=line\npoints=0,0", "key points: a line has two ends"},
      {squats + "below=120", "key above: it is missing"},
      {squats + "below=150\nabove=120", "key below: 150 must be less than above"},
      {squats + "below=90\nabove=180", "key above: no angle is above 180"},
      {squats + "below=90,5\nabove=120", "key below: '90,5' is not a number; write a decimal point"},
      {squats + "below=90\nabove=200", "key above: 200 is not from 0 to 180"},
      {"type=repetition\nangle=left_kne\nbelow=1\nabove=2", "key angle: 'left_kne' is not one of"},
      {"type=fall\nbelow=1", "key below: a rule of type fall has no such key"}};
  for (const auto& mistake : mistakes)
    EXPECT_ERROR(Rules::parse("[a b]\n" + mistake.first, "my.ini"), "my.ini: rule [a b], " + mistake.second)
        << mistake.first;
  EXPECT_ERROR(Rules::parse("[a]\ntype=fall\ndelay 1"), "rule [a]: Key file contains line");
  EXPECT_ERROR(Rules::parse("# nothing\n"), "there is no rule");
  EXPECT_ERROR(Rules::parse("[t\xfcr]\ntype=fall"), "save it as UTF-8");
  EXPECT_ERROR(Rules::parse(std::string(2 << 20, '#')), "over the limit");
}

TEST(RulesFile, ASkeletonThatCannotServeARuleIsRefused) {
  const Skeleton& coco = *find_skeleton("coco-17");
  EXPECT_ERROR(Rules::parse(concat(kSquats, "space=world")).check(coco),
               "[squats], key space: the skeleton coco-17");
  EXPECT_ERROR(Rules::parse(concat(kRightHalf, "anchor=left_heel")).check(coco), "[door], key anchor");
  EXPECT_ERROR(Rules::parse(kSquats).check(*skeleton_with(3)), "has no angle left_knee");
  EXPECT_ERROR(Rules::parse(kFall).check(*skeleton_with(3)), "a fall needs shoulders and hips");
}

TEST(RulesFile, IsReadAsPeopleSaveIt) {
  const std::string typed =
      "\r\n# Flur\r\n[door]\r\n type = Zone \r\npolygon = 0.5, 0; 1,0; 1,1; .5,1; # right\r\n";
  std::string utf16 = "\xff\xfe";
  for (const char letter : typed) utf16 += {letter, '\0'};
  const ScratchFolder folder;
  for (const std::string& text : {typed, "\ufeff" + typed, utf16}) {
    std::ofstream(folder / "rules.ini") << text;
    const RuleStatus zone = Monitor(Rules::load(folder / "rules.ini")).status().at(0);
    EXPECT_EQ(zone.name, "door");
    ASSERT_EQ(zone.outline.size(), 4u);
    EXPECT_EQ(zone.outline[3].x, 0.5f);
  }
}

TEST(EventFile, AVideoReplacesEventsACameraAddsAndNothingElseIsTouched) {
  const ScratchFolder folder;
  const std::string path = folder / "events.jsonl";
  const RuleEvent event{.event = "leave", .rule = "a \"door\"", .id = 3, .pts = 2s, .duration = 1500ms};
  const std::string line =
      R"({"event":"leave","rule":"a \"door\"","id":3,"pts":2000000000,"onset_pts":null,"duration":1.5})"
      "\n";
  const auto run = [&](bool is_live, bool force = false) {
    const auto file = open_event_file(path, {.force = force});
    file->begin(is_live);
    file->write({}, {&event, 1}, {});
    return text_in(path);
  };
  EXPECT_EQ(run(true), line);
  EXPECT_EQ(run(true), line + line);
  EXPECT_EQ(run(false), line);
  std::ofstream(path) << kFall;
  EXPECT_ERROR(run(false), "holds something other than events");
  EXPECT_EQ(text_in(path), kFall);
  EXPECT_EQ(run(true, true), line);
  EXPECT_ERROR(open_event_file("/dev/full", {})->write({}, {&event, 1}, {}), "No space left");
  EXPECT_ERROR(open_event_file(folder / "no/such", {}), "cannot write events to");
}

}  // namespace
}  // namespace sinew::test
