// Models and files far beyond real use get a quick refusal, or take bounded time and memory.

#include "core/base/limits.h"

#include <cstdlib>
#include <filesystem>

#include "core/pose/drawing.h"
#include "core/pose/pose_json.h"
#include "tests/core/pose/models.h"
#include "tests/support/instrumentation.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::HasSubstr;
using ::testing::SizeIs;

/// True in a second process, which runs the current test under a cap. The first waits for its verdict.
bool is_under_a_cap() {
  if (std::getenv("SINEW_TEST_CAPPED")) return true;
  const auto* test = ::testing::UnitTest::GetInstance()->current_test_info();
  Process capped(concat(cap(400, 30), "SINEW_TEST_CAPPED=1 GTEST_OUTPUT= exec '",
                        std::filesystem::read_symlink("/proc/self/exe").string(),
                        "' --gtest_filter=", test->test_suite_name(), ".", test->name()));
  EXPECT_EQ(capped.status(), 0) << capped.output();
  EXPECT_THAT(capped.output(), HasSubstr("1 test."));
  return false;
}

/// Two results, tracked, drawn and written. Gives the last one's poses.
PoseSet follow(const std::shared_ptr<const ModelDescription>& model, const std::vector<NamedTensor>& outputs,
               const ParserOptions& options) {
  PoseParser parser(model);
  for (const double time : {0.0, 0.1}) parser.update(whole_frame(model, frame_at(time), outputs), options);
  PoseSet set = parser.poses_at(frame_at(0.2), options);
  DrawList list;
  draw_poses(set, {.boxes = true}, {640, 640}, list);
  EXPECT_GE(list.strokes.size(), set.poses.size());
  EXPECT_GT(pose_json_line({}, set).size(), set.poses.size());
  return set;
}

constexpr int64_t kCrowd = 100'000;

/// Each row is the same but for its score, which rises from one half. The best is therefore the last.
Tensor table_of(const std::vector<float>& row, size_t score_column) {
  const Tensor table = filled({1, kCrowd, std::ssize(row)});
  for (int64_t i = 0; i < kCrowd; ++i) {
    float* const start = table.data<float>() + i * std::ssize(row);
    std::copy(row.begin(), row.end(), start);
    start[score_column] = 0.5f + 0.5f * static_cast<float>(i + 1) / kCrowd;
  }
  return table;
}

TEST(Crowds, OfAHundredThousandBoxesGiveTheBest) {
  if (!is_under_a_cap()) return;
  // Boxes without an area hide nothing, so suppression has the most to do.
  const Tensor boxes = table_of({9, 9, 9, 99, 0}, 4);
  const Tensor joints = filled({1, kCrowd, 17, 3}, 20);
  std::vector<float> anchor(56, 20);
  anchor[2] = 0;
  const Tensor anchors = table_of(anchor, 4);
  const auto yolo = describe(signature({1, 3, 640, 640}, {{"out", anchors.shape()}}));
  for (const int max_poses : {20, 1000}) {
    for (const PoseSet& set :
         {follow(describe(rtmo()), {{"dets", boxes}, {"keypoints", joints}}, {.max_poses = max_poses}),
          follow(yolo, {{"out", anchors}}, {.max_poses = max_poses})}) {
      ASSERT_THAT(set.poses, SizeIs(max_poses));
      for (const Pose& pose : set.poses) ASSERT_GT(pose.score, 0.99f);
    }
  }
}

TEST(Crowds, OnOneSpotAreTrackedUpToTheLimit) {
  if (!is_under_a_cap()) return;
  const Tensor people = table_of({0.5f, 0.5f, 1, 0, 0, 1, 1, 0}, 7);
  const auto model = describe_with(signature({1, 256, 256, 3}, {{"out", people.shape()}}),
                                   "[modelinfo]\nfamily=movenet-multipose\njoints=head");
  EXPECT_THAT(follow(model, {{"out", people}}, {}).poses, SizeIs(ParserOptions().max_poses));
  EXPECT_THAT(follow(model, {{"out", people}}, {.max_poses = kMaxPeople}).poses, SizeIs(kMaxPeople));
  EXPECT_ERROR(follow(model, {{"out", people}}, {.max_poses = kMaxPeople + 1}), "the limit of 10000");
}

TEST(Crowds, OfPeaksAndFacesAreCutShort) {
  if (!is_under_a_cap()) return;
  // Every cell of a flat map is a peak: 280,000 of them.
  const auto maps = [](int64_t channels, float value = 0) { return filled({1, 129, 129, channels}, value); };
  const auto posenet = describe(
      signature({1, 2049, 2049, 3},
                {{"a", maps(17).shape()}, {"b", maps(34).shape()}, {"mid_offset", maps(64).shape()}}));
  EXPECT_THAT(
      follow(posenet, {{"a", maps(17, 5)}, {"b", maps(34)}, {"mid_offset", maps(64)}}, {.max_poses = 500})
          .poses,
      SizeIs(500));

  constexpr int64_t kAnchors = 2 * 192 * 192 + 2 * 96 * 96 + 6 * 48 * 48;
  const auto detector =
      describe_with(signature({1, 1536, 1536, 3}, {{"a", {1, kAnchors, 12}}, {"b", {1, kAnchors, 1}}}),
                    "[modelinfo]\nfamily=blazepose-detector\n[a]\nid=boxes");
  const Tensor rows = filled({1, kAnchors, 12});
  for (int64_t i = 0; i < kAnchors; ++i) rows.data<float>()[12 * i + 7] = -9;
  PoseParser parser(detector);
  parser.update(whole_frame(detector, frame_at(0), {{"a", rows}, {"b", filled({1, kAnchors, 1}, 5)}}), {});
  EXPECT_THAT(parser.proposals()->people, SizeIs(kMaxPeople));
}

TEST(Crowds, OfPassersByAreForgottenWhileTimeStandsStill) {
  const auto model =
      describe(signature({1, 3, 640, 640}, {{"dets", {1, 1, 5}}, {"keypoints", {1, 1, 1, 3}}}));
  PoseParser parser(model);
  const auto id_at = [&](int place) {
    const auto x = static_cast<float>(9 * place);
    parser.update(whole_frame(model, frame_at(0),
                              {{"dets", Tensor::of<float>({1, 1, 5}, {x, 0, x + 1, 1, 1})},
                               {"keypoints", Tensor::of<float>({1, 1, 1, 3}, {x, 0, 1})}}),
                  {});
    return parser.poses_at(frame_at(0), {}).poses.at(0).id;
  };
  for (int place = 1; place <= 300; ++place) ASSERT_EQ(id_at(place), place);
  EXPECT_EQ(id_at(200), 200);
  EXPECT_EQ(id_at(1), 301);
}

TEST(Limits, OnJointsSidesAndRegionsAreNamed) {
  const Shape tall{1, 3, 256, 192};
  const auto simcc = [&](int64_t joints) {
    return describe(signature(tall, {{"simcc_x", {1, joints, 384}}, {"simcc_y", {1, joints, 512}}}));
  };
  EXPECT_THAT(simcc(kMaxJoints)->skeleton->joints, SizeIs(kMaxJoints));
  EXPECT_ERROR(PoseParser{simcc(kMaxJoints + 1)}, "gives 4097 joints, over the limit of 4096");
  EXPECT_ERROR(PoseParser{simcc(int64_t{1} << 40)}, "over the limit of 4096");
  Graph yolo = signature(tall, {{"out", {1, 30005, 100}}});
  yolo.metadata = {{"task", "pose"}, {"kpt_shape", "[10000, 3]"}};
  EXPECT_ERROR(PoseParser{describe(yolo)}, "gives 10000 joints");

  EXPECT_ERROR(PoseParser{describe(signature({1, 16385, 8, 3}, {{"out", {1, 1, 17, 3}}}))}, "at most 16384");
  const ImageInput stepped{.fixed_size = {0, 17}, .side_step = 16, .side_extra = 1};
  EXPECT_EQ(stepped.size_for({0, 0, 32768, 2}, {}), (Size{16369, 17}));
  EXPECT_ERROR(stepped.size_for({}, Size{16385, 17}), "from 1 to 16384");

  CropSelector selector(describe(rtmo()));
  EXPECT_ERROR(selector.select(frame_at(0), {64, 64}, {.boxes = std::vector<Region>(kMaxPeople + 1)}, {}),
               "10001 regions, over the limit of 10000");
  EXPECT_ERROR(selector.select(frame_at(0), {16384, 1}, {}, {.tiles = 16}), "tiles, over the limit of 10000");
}

std::string repeated(const std::string& text, size_t bytes) {
  std::string all = text;
  while (all.size() < bytes) all += all;
  all.resize(bytes - bytes % text.size());
  return all;
}

TEST(Limits, OnModelInfoFilesAreQuickToReach) {
  if (!is_under_a_cap()) return;
  const Graph graph = signature({1, 8, 8, 3}, {{"out", {1, 8, 8, 3}}});
  const std::string head = "[modelinfo]\nfamily=heatmaps\n";
  const size_t most = kMaxModelInfoBytes - 100;
  EXPECT_EQ(describe_with(graph, head + repeated("\n", most))->family, "heatmaps");
  EXPECT_THAT(describe_with(graph, head + "labels=" + repeated("\u201ca,", 1'000'000))->labels,
              SizeIs(200'000));
  std::string keys;
  for (int i = 0; i < 100'000; ++i) keys += std::to_string(i) + "=\n";
  const std::pair<std::string, const char*> cases[] = {
      {repeated("\n", kMaxModelInfoBytes), "bytes, over the limit of 16777216"},
      {repeated("[out]\n", most), ":4: [out] is there twice"},
      {keys, "over 256 keys"},
      {"labels=" + repeated("a,", 2'000'002), "over the limit of 1000000 items"},
      {"joints=" + repeated("a,", 2 * kMaxJoints + 2), "...: 4097 joints are over the limit of 4096"},
      {"bones=" + repeated("0-1-2,", 100'000), "over the limit of 16384"},
  };
  for (const auto& each : cases) EXPECT_ERROR(describe_with(graph, head + each.first), each.second);

  const ScratchFolder folder;
  Graph classifier = graph;
  classifier.path = folder / "model.onnx";
  write_file_atomically(folder / "model.modelinfo", "[modelinfo]\nlabels-file=labels");
  write_file_atomically(folder / "labels", repeated("\n", most));
  EXPECT_ERROR(describe(classifier), "over the limit of 1000000 lines");
  std::filesystem::resize_file(folder / "labels", size_t{1} << 33);
  EXPECT_ERROR(describe(classifier), "has 8589934592 bytes");
}

}  // namespace
}  // namespace sinew::test
