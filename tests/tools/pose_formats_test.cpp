// The formats, events and report of `sinew pose`. Most start from a saved file of a made-up person, whose
// true measures are known. `bench/run formats` has other programs read the same formats.

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <numbers>
#include <sstream>

#include "core/describe/skeletons.h"
#include "core/motion/formats/chart.h"
#include "core/motion/formats/space.h"
#include "core/pose/pose_json.h"
#include "tests/support/udp_listener.h"
#include "tests/tools/pose_fixture.h"

namespace sinew::test {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using Joints = std::map<std::string, Vec3>;

constexpr float kRadians = std::numbers::pi_v<float> / 180;
constexpr Size kPicture{1000, 600};
constexpr float kPixelsPerMetre = 250;
constexpr float kFloorRow = 550;
constexpr float kLimb = 0.42f;
constexpr auto kStep = std::chrono::milliseconds(100);
constexpr const char* kRules =
    "[squats]\ntype=repetition\nangle=left_knee\nbelow=120\nabove=150\n"
    "[<b>room]\ntype=zone\npolygon=0,0;1,0;1,1;0,1\n";

/// In metres: x to the right, y up from the floor, z towards the camera. The left arm points forward and the
/// right one hangs. At a `turn` of 0 degrees the person faces the camera, and at 90 the right of the picture.
Joints body(float knee_bend, float turn, float x = 0) {
  const float half = knee_bend / 2 * kRadians;
  const Vec3 ankles{0, 0.085f, 0};
  const Vec3 hips = ankles + Vec3{0, 2 * kLimb * std::cos(half), 0};
  const Vec3 neck = hips + Vec3{0, 0.49f, 0};
  Joints joints{{"nose", neck + Vec3{0, 0.16f, 0.12f}}};
  for (const auto& [side, sign] : {std::pair<std::string, float>{"left_", 1}, {"right_", -1}}) {
    const Vec3 out{sign, 0, 0};
    const Vec3 arm = sign > 0 ? Vec3{0, 0, 1} : Vec3{0, -1, 0};
    const Vec3 shoulder = neck + out * 0.17f, wrist = shoulder + arm * 0.53f, ankle = ankles + out * 0.09f;
    const Vec3 thumbward = cross(arm, {1, 0, 0}) * 0.025f;
    for (const auto& [name, place] : Joints{{"ear", neck + Vec3{0, 0.18f, 0.02f} + out * 0.07f},
                                            {"shoulder", shoulder},
                                            {"elbow", shoulder + arm * 0.28f},
                                            {"wrist", wrist},
                                            {"index", wrist + arm * 0.1f + thumbward},
                                            {"pinky", wrist + arm * 0.1f - thumbward},
                                            {"hip", hips + out * 0.09f},
                                            {"knee", ankle + Vec3{0, std::cos(half), std::sin(half)} * kLimb},
                                            {"ankle", ankle},
                                            {"heel", ankle + Vec3{0, -0.085f, -0.05f}},
                                            {"foot_index", ankle + Vec3{0, -0.085f, 0.125f}}})
      joints[side + name] = place;
  }
  for (auto& [name, place] : joints)
    place = Quaternion::about({0, 1, 0}, turn * kRadians)(place) + Vec3{x, 0, 0};
  return joints;
}

Point pixel_of(Vec3 place) {
  return {kPicture.width / 2.0f + place.x * kPixelsPerMetre, kFloorRow - place.y * kPixelsPerMetre};
}

/// Joints that the body lacks are not seen.
Pose pose_of(const Joints& joints, const Skeleton& skeleton, int id) {
  const Vec3 hips = (joints.at("left_hip") + joints.at("right_hip")) * 0.5f;
  Pose pose{.id = id, .score = 0.9f, .box = {pixel_of(hips).x - 60, 120, 120, kFloorRow - 120}};
  for (const std::string& name : skeleton.joints) {
    const Vec3 place = joints.at(joints.contains(name) ? name : "nose");
    pose.keypoints.push_back({pixel_of(place).x, pixel_of(place).y, 0, joints.contains(name) ? 0.9f : 0.1f});
    if (skeleton.is_3d) pose.world.push_back({place.x - hips.x, hips.y - place.y, hips.z - place.z});
  }
  return pose;
}

std::string line_of(int frame, const std::vector<Joints>& people, const char* skeleton = "blazepose-33",
                    const std::string& stream = "") {
  PoseSet set{.skeleton = find_skeleton(skeleton), .source_pts = frame * kStep};
  for (const Joints& person : people)
    set.poses.push_back(pose_of(person, *set.skeleton, set.poses.size() + 1));
  return pose_json_line({.pts = frame * kStep, .size = kPicture, .stream = stream, .position = frame * kStep},
                        set);
}

/// Two squats of two seconds each, deepest at frames 10 and 30.
constexpr int kSquatFrames = 41;
float squat_bend(int frame) { return 50 - 50 * std::cos(static_cast<float>(frame) * 18 * kRadians); }
std::string squats(const char* skeleton = "blazepose-33", int frames = kSquatFrames) {
  std::string text;
  for (int frame = 0; frame < frames; ++frame)
    text += line_of(frame, {body(squat_bend(frame), 90)}, skeleton);
  return text;
}

Words split(const std::string& text, char separator) {
  Words cells;
  std::istringstream stream(text + separator);
  for (std::string cell; std::getline(stream, cell, separator);) cells.push_back(cell);
  return cells;
}

Joints markers_in(const Words& trc, int frame) {
  const Words names = split(trc.at(3), '\t'), cells = split(trc.at(6 + frame), '\t');
  Joints markers;
  for (size_t i = 2; i < cells.size(); i += 3)
    markers[names.at(i)] = {std::stof(cells[i]), std::stof(cells[i + 1]), std::stof(cells[i + 2])};
  return markers;
}

/// Where each bone starts in each frame, by the format's own rules.
std::vector<Joints> play_bvh(const std::string& text) {
  struct Bone {
    std::string name;
    int parent;
    Vec3 offset;
    Words channels;
  };
  std::vector<Bone> bones;
  std::istringstream in(text);
  int open = -1;
  for (std::string word; in >> word && word != "Time:";) {
    if (word == "ROOT" || word == "JOINT" || word == "End") {
      in >> bones.emplace_back(Bone{.parent = open}).name;
      open = static_cast<int>(bones.size()) - 1;
    }
    if (word == "}") open = bones[open].parent;
    if (word == "OFFSET") in >> bones[open].offset.x >> bones[open].offset.y >> bones[open].offset.z;
    if (size_t count = 0; word == "CHANNELS" && in >> count) {
      while (count-- > 0) in >> bones[open].channels.emplace_back();
    }
  }
  std::vector<Joints> frames;
  std::string line;
  for (std::getline(in, line); std::getline(in, line);) {
    std::istringstream values(line);
    std::vector<std::pair<Vec3, Quaternion>> placed;
    Joints& joints = frames.emplace_back();
    for (const Bone& bone : bones) {
      auto [start, rotation] = bone.parent < 0 ? std::pair<Vec3, Quaternion>() : placed[bone.parent];
      start = start + rotation(bone.offset);
      for (const std::string& channel : bone.channels) {
        const auto is = [&](char letter) { return channel[0] == letter ? 1.0f : 0.0f; };
        const Vec3 axis{is('X'), is('Y'), is('Z')};
        float value = 0;
        values >> value;
        if (channel.ends_with("position")) start = start + axis * value;
        if (channel.ends_with("rotation")) rotation = rotation * Quaternion::about(axis, value * kRadians);
      }
      placed.emplace_back(joints[bone.name] = start, rotation);
    }
  }
  return frames;
}

#define EXPECT_AT(place, truth, tolerance) EXPECT_LT(length((place) - (truth)), tolerance)

class PoseFormats : public PoseCommand {
 protected:
  PoseFormats() {
    save("squats.jsonl", squats());
    save("rules.ini", kRules);
  }

  void save(const std::string& name, const std::string& text) const {
    write_file_atomically(home_ / name, text);
  }
  json json_in(const std::string& name) const { return json::parse(text_in(home_ / name)); }
  void expect_refusal(const Words& words, const std::string& explanation) const {
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.status, 1) << explanation;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(explanation), Not(HasSubstr("secret"))));
  }
};

TEST_F(PoseFormats, TrcIsInMetresWithYUpAndTheFeetOnTheFloor) {
  succeed({"squats.jsonl", "--poses", "out.trc"});
  const Words trc = lines_in("out.trc");
  ASSERT_THAT(trc, SizeIs(6 + kSquatFrames));
  EXPECT_THAT(split(trc[2], '\t'), ElementsAre("10", "10", "41", "35", "m", "10", "1", "41"));
  EXPECT_THAT(trc[16], ::testing::StartsWith("11\t1.000000\t"));
  for (const int frame : {0, 10, 25}) {
    const Joints truth = body(squat_bend(frame), 90), markers = markers_in(trc, frame);
    for (const auto& [marker, joint] : {std::pair{"Nose", "nose"},
                                        {"LWrist", "left_wrist"},
                                        {"RKnee", "right_knee"},
                                        {"RBigToe", "right_foot_index"}})
      EXPECT_AT(markers.at(marker), truth.at(joint), 0.002) << marker << " in frame " << frame;
    EXPECT_TRUE(std::isnan(markers.at("LEye").x));
  }
}

TEST_F(PoseFormats, TrcOfFlatPosesIsScaledByTheHeight) {
  save("flat.jsonl", squats("coco-17"));
  EXPECT_THAT(succeed({"flat.jsonl", "--poses", "out.trc"}).err, HasSubstr("1.7 m; --height"));
  const Joints usual = markers_in(lines_in("out.trc"), 0);
  EXPECT_AT(usual.at("LHip") - usual.at("LKnee"), (Vec3{0, kLimb, 0}), 0.005);
  succeed({"flat.jsonl", "--poses", "out.trc", "--height", "0.85"});
  const Joints child = markers_in(lines_in("out.trc"), 0);
  EXPECT_AT(child.at("Neck"), usual.at("Neck") * 0.5f, 0.001);
}

TEST_F(PoseFormats, EachPersonGetsAClipThatKeepsJumpsAndGaps) {
  std::string text;
  for (int frame = 0; frame < 30; ++frame) {
    Joints jumper = body(0, 90, 0.05f * static_cast<float>(frame));
    for (auto& [name, place] : jumper) place.y += frame == 10 ? 0.3f : 0;
    text += line_of(frame, frame == 20 ? std::vector<Joints>()
                           : frame < 3 ? std::vector{jumper, body(0, 0, -1)}
                                       : std::vector{jumper});
  }
  save("two.jsonl", text);
  save("out-person2.trc", "mine");
  succeed({"two.jsonl", "--poses", "out.trc"});
  const Words trc = lines_in("out.trc");
  EXPECT_AT(markers_in(trc, 10).at("Hip") - markers_in(trc, 0).at("Hip"), (Vec3{0.5f, 0.3f, 0}), 0.002);
  EXPECT_TRUE(std::isnan(markers_in(trc, 20).at("Hip").y));
  EXPECT_EQ(text_in(home_ / "out-person2.trc"), "mine");
  EXPECT_NEAR(markers_in(lines_in("out-person2-2.trc"), 2).at("Hip").x, -1, 0.002);
  EXPECT_EQ(succeed({"two.jsonl", "--format=trc", "--person=2"}).out, text_in(home_ / "out-person2-2.trc"));
  expect_refusal({"two.jsonl", "--format=trc", "--person=7"}, "no person 7, only 1, 2");
  EXPECT_THAT(succeed({"two.jsonl", "--poses", "out.trc"}).err, Not(HasSubstr("person2-2.trc was there")));
  EXPECT_THAT(succeed({"squats.jsonl", "--poses", "out.trc"}).err,
              HasSubstr("person2-2.trc was there before"));
}

TEST_F(PoseFormats, BvhPlaysBackTheJointsWhicheverWayThePersonFaces) {
  constexpr int kTurns = 48;
  const auto at = [](int frame) { return body(squat_bend(frame), 15.0f * static_cast<float>(frame)); };
  std::string text;
  for (int frame = 0; frame < kTurns; ++frame) text += line_of(frame, {at(frame)});
  save("turns.jsonl", text);
  const std::string bvh = succeed({"turns.jsonl", "--format=bvh"}).out;
  EXPECT_THAT(bvh, HasSubstr("Frames: 48\nFrame Time: 0.1000000\n"));
  const std::vector<Joints> frames = play_bvh(bvh);
  ASSERT_THAT(frames, SizeIs(kTurns));
  for (int frame = 0; frame < kTurns; ++frame) {
    for (const auto& [bone, joint] : {std::pair{"LeftHand", "left_wrist"},
                                      {"RightHand", "right_wrist"},
                                      {"LeftLowerLeg", "left_knee"},
                                      {"RightToes", "right_foot_index"}})
      EXPECT_AT(frames[frame].at(bone), at(frame).at(joint) * 100, 0.5) << bone << " in frame " << frame;
  }
  // The hips' angle about y goes on rising, and does not jump back at a half turn.
  EXPECT_NEAR(std::stof(split(lines_of(bvh).back(), ' ').at(5)), 15 * (kTurns - 1), 0.1);
}

TEST_F(PoseFormats, CocoHasItsOwnJointsAndThePhotosNumbers) {
  std::string text;
  for (const char* photo : {"val/000000000785.jpg", "cover.jpg", "other/785.png"})
    text += line_of(0, {body(0, 0)}, "blazepose-33", photo);
  save("photos.jsonl", text + line_of(0, {}, "blazepose-33", "12.jpg"));
  succeed({"photos.jsonl", "--format=coco", "--poses=out.json"});
  const json results = json_in("out.json");
  ASSERT_THAT(results, SizeIs(3));
  EXPECT_THAT((std::array<int, 3>{results[0]["image_id"], results[1]["image_id"], results[2]["image_id"]}),
              ElementsAre(785, 786, 787));
  EXPECT_EQ(results[1]["file_name"], "cover.jpg");
  EXPECT_EQ(results[0]["category_id"], 1);
  ASSERT_THAT(results[0]["keypoints"], SizeIs(51));
  EXPECT_NEAR(results[0]["keypoints"][3 * 14].get<float>(), pixel_of(body(0, 0).at("right_knee")).x, 0.01);
  EXPECT_EQ(json::parse(succeed({"squats.jsonl", "--format=coco"}).out).back()["image_id"], kSquatFrames - 1);
  save("nobody.jsonl", line_of(0, {}));
  EXPECT_EQ(succeed({"nobody.jsonl", "--format=coco"}).out, "[]\n");
}

TEST_F(PoseFormats, OpenPoseHasAFileForEachFrameAndNoneOfAnEarlierRun) {
  succeed({"squats.jsonl", "--format=openpose", "--poses=out"});
  EXPECT_THAT(files_in(home_ / "out"), SizeIs(kSquatFrames));
  const json person = json_in("out/squats_000000000010_keypoints.json")["people"][0];
  const std::vector<float> joints = person["pose_keypoints_2d"];
  ASSERT_THAT(joints, SizeIs(75));
  const Joints truth = body(squat_bend(10), 90);
  for (const auto& [index, name] :
       {std::pair{1, "left_shoulder"}, {7, "left_wrist"}, {8, "left_hip"}, {19, "left_foot_index"}}) {
    EXPECT_NEAR(joints[3 * index], pixel_of(truth.at(name)).x, 0.01) << name;
    EXPECT_NEAR(joints[3 * index + 1], pixel_of(truth.at(name)).y, 0.01) << name;
  }
  EXPECT_EQ(joints[3 * 20 + 2], 0) << "BlazePose has no small toe";

  save("squats.jsonl", squats("blazepose-33", 3) + "{\n");
  expect_refusal({"squats.jsonl", "--format=openpose", "--poses=out"}, "line 4");
  EXPECT_THAT(files_in(home_ / "out"), SizeIs(kSquatFrames + 1));
  EXPECT_THAT(files_in(home_ / "out/squats.partial"), SizeIs(3));
  save("squats.jsonl", squats("blazepose-33", 2));
  succeed({"squats.jsonl", "--format=openpose", "--poses=out"});
  EXPECT_THAT(files_in(home_ / "out"), SizeIs(2 + 1));
  save("out/squats_000000000001_keypoints.json", R"({"version":1.3,"people":[]})");
  expect_refusal({"squats.jsonl", "--format=openpose", "--poses=out"}, "will not write over");
}

TEST_F(PoseFormats, PartsAndAnglesHaveColumnsAndFields) {
  PoseRecord record = parse_pose_json_line(line_of(0, {body(60, 90)}));
  for (const auto& [name, count] : {std::pair{"right_hand", 21}, {"face", 478}}) {
    Part& part = record.set.poses[0].parts.emplace_back(Part{name, part_skeleton(count), 0.8f});
    for (int i = 0; i < count; ++i) part.keypoints.push_back({static_cast<float>(i), 5, 2, 0.7f});
  }
  save("parts.jsonl", pose_json_line(record.frame, record.set) + line_of(1, {body(0, 90)}));
  for (int again = 0; again < 2; ++again) succeed({"parts.jsonl", "--angles", "--poses=out.csv"});
  const Words rows = lines_in("out.csv"), columns = split(rows.at(0), ',');
  const auto cell = [&](int row, const char* column) {
    EXPECT_EQ(split(rows.at(row), ',').size(), columns.size());
    return split(rows.at(row), ',').at(std::ranges::find(columns, column) - columns.begin());
  };
  EXPECT_NEAR(std::stof(cell(1, "left_knee_angle")), 120, 0.05);
  EXPECT_NEAR(std::stof(cell(1, "left_knee_world_angle")), 120, 0.05);
  EXPECT_EQ(cell(1, "right_hand_thumb_cmc_x"), "1.00");
  EXPECT_EQ(cell(1, "face_score"), "0.8000");
  EXPECT_EQ(cell(2, "face_score"), "");

  const Words frames = lines_of(succeed({"parts.jsonl", "--format=openpose"}).out);
  const json person = json::parse(frames.at(0))["people"][0];
  EXPECT_EQ(person["hand_right_keypoints_2d"][3 * 20], 20);
  EXPECT_EQ(person["face_keypoints_2d"][3 * 8], 152) << "the chin";
  EXPECT_EQ(json::parse(frames.at(1))["people"][0]["face_keypoints_2d"], json(std::vector<float>(3 * 70)));
}

TEST_F(PoseFormats, VmcHasUnitysAxes) {
  const UdpListener avatar;
  save("one.jsonl", line_of(0, {body(90, 0, 0.5f)}));
  EXPECT_THAT(succeed({"one.jsonl", "--vmc", avatar.address()}).out, IsEmpty());
  const std::string heard = avatar.received();

  const auto transform = [&](const std::string& bone) {
    const size_t name = heard.find(std::string(",sfffffff\0\0\0", 12) + bone + '\0') + 12;
    std::array<float, 7> numbers{};
    for (size_t i = 0; i < numbers.size(); ++i) {
      uint32_t bits = 0;
      std::memcpy(&bits, &heard.at(name + (bone.size() / 4 + 1 + i) * 4), sizeof bits);
      numbers[i] = std::bit_cast<float>(ntohl(bits));
    }
    return std::pair(Vec3{numbers[0], numbers[1], numbers[2]},
                     Quaternion{{numbers[3], numbers[4], numbers[5]}, numbers[6]});
  };
  const auto end_of = [&](const Words& chain) {
    auto [place, rotation] = transform("root");
    for (const std::string& bone : chain) {
      place = place + rotation(transform(bone).first);
      rotation = rotation * transform(bone).second;
    }
    return Vec3{-place.x, place.y, place.z};
  };
  const Joints truth = body(90, 0, 0.5f);
  EXPECT_AT(end_of({"Hips", "Spine", "Chest", "LeftShoulder", "LeftUpperArm", "LeftLowerArm", "LeftHand"}),
            truth.at("left_wrist"), 0.005);
  EXPECT_AT(end_of({"Hips", "RightUpperLeg", "RightLowerLeg"}), truth.at("right_knee"), 0.005);
  EXPECT_THAT(heard, AllOf(HasSubstr("/VMC/Ext/OK"), HasSubstr("/VMC/Ext/T")));
}

TEST_F(PoseFormats, TheReportHasAnglesRepetitionsAndEventsAsText) {
  save("<i>.jsonl", squats());
  succeed({"<i>.jsonl", "--rules=rules.ini", "--report=out.html"});
  const std::string page = text_in(home_ / "out.html");
  EXPECT_THAT(page, AllOf(HasSubstr("<td>squats<td>2 × repetition"), HasSubstr("left 80–180°"),
                          HasSubstr("<td>&lt;b&gt;room<td>enter")));
  EXPECT_THAT(page, AllOf(Not(HasSubstr("<b>")), Not(HasSubstr("<i>")), Not(HasSubstr("://"))));
}

TEST_F(PoseFormats, TheReportKeepsTogetherWhomTheRulesHaveJoined) {
  std::string text;
  for (const std::string& line : lines_of(squats())) {
    PoseRecord record = parse_pose_json_line(line);
    record.set.poses[0].id += record.frame.pts > 20 * kStep;
    text += pose_json_line(record.frame, record.set);
  }
  succeed({"squats.jsonl", "--rules=rules.ini", "--report=one.html"});
  save("squats.jsonl", text);
  succeed({"squats.jsonl", "--rules=rules.ini", "--report=two.html"});
  EXPECT_EQ(lines_in("two.html"), lines_in("one.html"));
}

TEST_F(PoseFormats, PixelsThatAreNotSquareBendNoLimb) {
  std::string text;
  for (const std::string& line : lines_of(squats("coco-17"))) {
    PoseRecord record = parse_pose_json_line(line);
    record.frame.size.width /= 2;
    record.frame.pixel_aspect = 2;
    transform(record.set, geometry_of(record.frame).upright_to_stored());
    text += pose_json_line(record.frame, record.set);
  }
  save("narrow.jsonl", text);
  succeed({"narrow.jsonl", "--poses=out.trc", "--report=out.html"});
  const Joints deepest = markers_in(lines_in("out.trc"), 10);
  EXPECT_NEAR(length(deepest.at("LHip") - deepest.at("LKnee")), kLimb, 0.005);
  EXPECT_NEAR(deepest.at("LHip").x, 0, 0.005);
  EXPECT_THAT(text_in(home_ / "out.html"), HasSubstr("left 80–180°"));
  const json frame = json::parse(lines_of(succeed({"narrow.jsonl", "--angles"}).out).at(10));
  EXPECT_NEAR(frame.at("poses").at(0).at("angles").at("left_knee").get<float>(), 80, 0.2);

  ffmpeg("-f lavfi -i testsrc=s=160x120:d=0.2 -vf setsar=2 wide.mp4");
  EXPECT_THAT(succeed({"wide.mp4"}).out, HasSubstr("\"pixel_aspect\": 2"));
}

TEST_F(PoseFormats, AHiddenVideoLosesItsCoverPicture) {
  ffmpeg("-f lavfi -i testsrc=s=160x120 -frames 1 cover.jpg");
  ffmpeg(
      "-f lavfi -i testsrc=s=160x120:d=0.2 -f lavfi -i sine=d=0.2 -i cover.jpg -map 0 -map 1 -map 2 "
      "-c:v:1 copy -disposition:v:1 attached_pic in.mp4");
  const auto has_cover = [&](const char* privacy) {
    succeed({"in.mp4", "--privacy", privacy, "-o", "out.mp4"});
    return text_in(home_ / "out.mp4").find(text_in(home_ / "cover.jpg")) != std::string::npos;
  };
  EXPECT_TRUE(has_cover("none"));
  EXPECT_FALSE(has_cover("heads"));
}

TEST(ReportSeries, StaysSmallAndKeepsItsPeaks) {
  Series series;
  for (int frame = 0; frame < 200'000; ++frame) series.add(frame / 30.0, frame == 777 ? 12 : 90, false);
  EXPECT_THAT(series.stretches().size(), AllOf(::testing::Gt(200u), ::testing::Le(800u)));
  EXPECT_EQ(std::ranges::min(series.stretches(), {}, &Series::Stretch::low).low, 12);
}

TEST_F(PoseFormats, SavedPosesGiveWhatTheVideosGave) {
  save("room.ini", "[room]\ntype=zone\npolygon=0,0;1,0;1,1;0,1\n");
  record("a.mp4", kH264 + " ! mp4mux", 30);
  record("b.mp4", kH264 + " ! mp4mux", 20);
  succeed({"a.mp4", "b.mp4", "--rules=room.ini", "--poses=all.jsonl", "--events=first.jsonl",
           "--report=first.html", "-o", "drawn/"});
  succeed({"all.jsonl", "--rules=room.ini", "--poses=again.jsonl", "--events=second.jsonl",
           "--report=second.html"});
  EXPECT_THAT(lines_in("first.jsonl"), Contains(AllOf(HasSubstr("enter"), HasSubstr("b.mp4"))));
  EXPECT_EQ(lines_in("second.jsonl"), lines_in("first.jsonl"));
  EXPECT_EQ(lines_in("again.jsonl"), lines_in("all.jsonl"));
  EXPECT_EQ(lines_in("second.html"), lines_in("first.html"));
  succeed({"all.jsonl", "--poses=each/"});
  succeed({"each", "--poses=tables/", "--format=csv"});
  EXPECT_THAT(files_in(home_ / "tables"), ElementsAre("a.csv", "b.csv"));
}

TEST_F(PoseFormats, SavedPosesAreReadAsPeopleStoreThem) {
  const std::string events = succeed({"squats.jsonl", "--rules=rules.ini"}).out;
  EXPECT_THAT(matches_of("(repetition)", events), SizeIs(2));
  const std::string windows = "\xef\xbb\xbf" + join(lines_of(squats()), "\r\n\r\n");
  gsize size = 0;
  g_autofree char* wide = g_convert(windows.c_str(), -1, "UTF-16LE", "UTF-8", nullptr, &size, nullptr);
  for (const std::string& text : {windows, std::string(wide, size)}) {
    save("stored.txt", text);
    EXPECT_EQ(succeed({"stored.txt", "--rules=rules.ini"}).out, events);
  }

  PoseRecord sideways = parse_pose_json_line(line_of(0, {body(0, 0)}));
  sideways.frame.size = {kPicture.height, kPicture.width};
  sideways.frame.orientation = Orientation::RotateRight;
  transform(sideways.set, geometry_of(sideways.frame).upright_to_stored());
  save("phone.jsonl", pose_json_line(sideways.frame, sideways.set));
  EXPECT_EQ(succeed({"phone.jsonl"}).out, line_of(0, {body(0, 0)}));
}

TEST_F(PoseFormats, OnlyAnEarlierResultIsReplacedAndOnlyByAWholeOne) {
  save("cut.jsonl", squats().substr(0, squats().size() / 2));
  for (const auto& [option, extension, more] :
       std::vector<std::array<std::string, 3>>{{"--poses", ".trc", "--person=1"},
                                               {"--poses", ".bvh", "--person=1"},
                                               {"--poses", ".json", "--format=coco"},
                                               {"--events", ".jsonl", "--rules=rules.ini"},
                                               {"--report", ".html", "--angles"}}) {
    SCOPED_TRACE(extension);
    const std::string name = "out" + extension;
    save(name, "mine\n");
    expect_refusal({"squats.jsonl", option, name, more}, "will not write over");
    succeed({"squats.jsonl", option, name, more, "--force"});
    succeed({"squats.jsonl", option, name, more});
    const std::string whole = text_in(home_ / name);
    expect_refusal({"cut.jsonl", option, name, more}, "line 21");
    EXPECT_EQ(text_in(home_ / name), whole);
    EXPECT_THAT(text_in(home_ / ("out.partial" + extension)), Not(IsEmpty()));
  }
  EXPECT_THAT(files_in(home_.path()), Not(Contains(EndsWith(".part"))));
}

TEST_F(PoseFormats, ACamerasResultsAreNeverReplaced) {
  const Words outputs{"--poses=out.trc", "--report=out.html"};
  const std::string camera =
      "gst:videotestsrc is-live=true num-buffers=20 ! video/x-raw,width=160,height=120";
  for (int again = 0; again < 2; ++again) succeed({camera, "--min-score=0", outputs[0], outputs[1]});
  EXPECT_THAT(files_in(home_.path()), AllOf(Contains("out-2.trc"), Contains("out-2.html")));
  for (const std::string& output : outputs) expect_refusal({"squats.jsonl", output}, "will not write over");
}

TEST_F(PoseFormats, MistakesAreNamedBeforeAnythingIsWritten) {
  save("flat.jsonl", squats("coco-17", 2));
  save("wrong.ini", "[door]\ntype=zone\npolygon=1\n");
  save("table.csv", "input,frame\n");
  save("list.json", "[\n]\n");
  save("nobody.jsonl", line_of(0, {}));
  const Words before = files_in(home_.path());
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{"flat.jsonl", "--poses=out.bvh"}, "--model blazepose-full"},
      {{"absent.mp4", "--vmc=127.0.0.1"}, "in 3D"},
      {{"absent.mp4", "--rules=wrong.ini"}, "polygon"},
      {{"absent.mp4", "--rules=rules.ini"}, "left_knee"},
      {{"absent.mp4", "--format=openpose"}, "no shoulders and hips"},
      {{"absent.mp4", "--draw-angles=tail"}, "tail"},
      {{"absent.mp4", "--parts=tail"}, "tail"},
      {{"absent.mp4", "--privacy=hats", "-o", "out.mp4"}, "heads"},
      {{"absent.mp4", "--privacy", "", "-o", "out.mp4"}, "--privacy has an empty value"},
      {{"squats.jsonl", "--rules=rules.ini", "--events=me:secret@127.0.0.1/a"}, "mistyped URL"},
      {{"squats.jsonl", "--events=out.jsonl"}, "needs --rules"},
      {{"squats.jsonl", "--rules=rules.ini", "--events=squats.jsonl", "--force"}, "also an input"},
      {{"squats.jsonl", "--rules=rules.ini", "--poses=rules.ini", "--format=csv", "--force"},
       "also an input"},
      {{"squats.jsonl", "--rules=rules.ini", "--events=ftp://me:secret@127.0.0.1/a"}, "mqtt"},
      {{"squats.jsonl", "--rules=rules.ini", "--format=csv", "--events=-", "--poses=-"}, "standard output"},
      {{"squats.jsonl", "--report=out.pdf"}, "Name a .html file"},
      {{"squats.jsonl", "--vmc=udp://me:secret@127.0.0.1"}, "HOST:PORT"},
      {{"squats.jsonl", "--poses=out.trc", "--height=175"}, "in metres"},
      {{"squats.jsonl", "-o", "out.mp4"}, "no pictures"},
      {{"squats.jsonl", "flat.jsonl", "--poses=out.trc"}, "must name a folder"},
      {{"squats.jsonl", "flat.jsonl", "--poses=out.csv"}, "different joints"},
      {{"nobody.jsonl", "--poses=out.trc"}, "nobody was seen"},
      {{"squats.jsonl", "--rules=rules.ini", "--events=mqtt:/me:secret@127.0.0.1/a"}, "mistyped URL"},
      {{"absent.jsonl"}, "no such file"},
      {{"table.csv"}, "only JSON lines"},
      {{"list.json"}, "line 1"}};
  for (const auto& [words, explanation] : mistakes) expect_refusal(words, explanation);
  EXPECT_EQ(files_in(home_.path()), before);
}

}  // namespace
}  // namespace sinew::test
