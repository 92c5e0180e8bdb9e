// What `sinew pose` writes replaces nothing of value, and gives away no secret.

#include <filesystem>

#include "tests/tools/pose_fixture.h"
#include "tests/tools/web_server.h"

namespace sinew::test {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class PoseOutputs : public PoseCommand {
 protected:
  PoseOutputs() { record("in.mp4", kH264 + " ! mp4mux"); }

  void expect_refusal(const Words& words, const std::string& victim) const {
    const std::string before = text_in(home_ / victim);
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.status, 1) << victim;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("will not write over " + victim), HasSubstr("--force")));
    EXPECT_EQ(text_in(home_ / victim), before) << victim;
  }
};

TEST_F(PoseOutputs, ReplaceNoOriginalUnlessForced) {
  record("a.jpg", "jpegenc", 1);
  for (const char* name : {"b.jpg", "a-pose.jpg"}) fs::copy(home_ / "a.jpg", home_ / name);
  fs::copy(home_ / "in.mp4", home_ / "other.mp4");
  fs::copy(model_, home_ / "model");
  write_file_atomically(home_ / "budget.csv", "input,output\n1,2\n");
  write_file_atomically(home_ / "settings.json", R"({"poses": 2})");
  expect_refusal({"-o", "b.jpg", "a.jpg"}, "b.jpg");
  expect_refusal({"a.jpg", "-o", "./"}, "./a-pose.jpg");
  expect_refusal({"-o", "other.mp4", "in.mp4"}, "other.mp4");
  expect_refusal({"--poses", "other.mp4", "in.mp4", "--format=jsonl"}, "other.mp4");
  for (const char* name : {"model", "budget.csv", "settings.json"})
    expect_refusal({"--poses", name, "in.mp4"}, name);

  succeed({"in.mp4", "-o", "other.mp4", "--poses", "settings.json", "--force"});
  expect_markers(text_in(home_ / "settings.json"), kFrames);
  EXPECT_NE(text_in(home_ / "other.mp4"), text_in(home_ / "in.mp4"));
}

TEST_F(PoseOutputs, ReplaceAResultButNotOneThatWasEdited) {
  record("in.png", "videoconvert ! pngenc", 1);
  for (const std::string type : {"mp4", "mov", "mkv", "webm", "avi", "jpg", "png", "bmp", "webp"}) {
    for (int time = 0; time < 2; ++time) succeed({"in.png", "-o", "out." + type, "--poses", "out.csv"});
    EXPECT_EQ(ffmpeg(concat("-err_detect crccheck -i out.", type, " -f null -")), "") << type;
  }
  ffmpeg("-i out.mp4 -t 0.5 -c copy edited.mp4");
  expect_refusal({"in.mp4", "-o", "edited.mp4"}, "edited.mp4");
  write_file_atomically(home_ / "edited.csv", lines_in("out.csv").at(0) + ",remark\n");
  expect_refusal({"in.mp4", "--poses", "edited.csv"}, "edited.csv");
}

TEST_F(PoseOutputs, ReplacePoseFilesOfTheFirstRelease) {
  write_file_atomically(home_ / "old.jsonl", R"({"pts": 0, "source_pts": 0, "width": 64, "height": 48, )"
                                             R"("skeleton": "coco-17", "poses": []})"
                                             "\n");
  write_file_atomically(home_ / "old.csv",
                        "input,frame,time,id,score,box_x,box_y,box_width,box_height,"
                        "nose_x,nose_y,nose_score,nose_z,nose_world_x\n");
  for (const char* name : {"old.jsonl", "old.csv"}) succeed({"in.mp4", "--poses", name});
  EXPECT_EQ(lines_in("old.jsonl").size(), kFrames);
  EXPECT_EQ(lines_in("old.csv").size(), 1 + kFrames);
}

TEST_F(PoseOutputs, KeepPermissionsAndLinks) {
  succeed({"in.mp4", "-o", "out.mp4", "--poses", "real.csv"});
  fs::create_symlink("real.csv", home_ / "link.csv");
  const auto mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  for (const char* name : {"out.mp4", "real.csv"}) fs::permissions(home_ / name, mode);
  record("in.mp4", kH264 + " ! mp4mux", 3);
  succeed({"in.mp4", "-o", "out.mp4", "--poses", "link.csv"});
  for (const char* name : {"out.mp4", "real.csv"}) EXPECT_EQ(fs::status(home_ / name).permissions(), mode);
  EXPECT_TRUE(fs::is_symlink(home_ / "link.csv"));
  EXPECT_EQ(lines_in("real.csv").size(), 1 + 3);
}

TEST_F(PoseOutputs, OfAStoppedFileAreKeptApart) {
  constexpr int kMany = 600;
  succeed({"in.mp4", "-o", "out.mp4", "--poses", "out.jsonl"});
  model_ = write_marker_model(models_, 30);
  record("in.mp4", kH264 + " ! mp4mux name=mux", kMany, {32, 32},
         "audiotestsrc num-buffers=200 samplesperbuffer=4410 ! voaacenc ! queue max-size-time=0 ! mux.");
  for (const int signal : {SIGINT, SIGTERM}) {
    const Outcome outcome =
        interrupt({"in.mp4", "-o", "out.mp4", "--poses", "out.jsonl"}, "out.jsonl.1.part", signal);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("stopped before its end"), HasSubstr("as out.partial.mp4")));
    const size_t frames = lines_in("out.partial.jsonl").size();
    EXPECT_LT(frames, kMany);
    EXPECT_EQ(inspect(home_ / "out.partial.mp4").frames, frames);
    EXPECT_NEAR(seconds_of_sound(home_ / "out.partial.mp4"), frames / 30.0, 0.3);
  }
  expect_markers(text_in(home_ / "out.jsonl"), kFrames);
  EXPECT_EQ(inspect(home_ / "out.mp4").frames, kFrames);
}

TEST_F(PoseOutputs, OfManyInputsAreNotReplacedByThoseOfFewer) {
  fs::copy(home_ / "in.mp4", home_ / "other.mp4");
  const Words words{"in.mp4", "other.mp4", "--poses", "all.jsonl"};
  succeed(words);
  fs::remove(home_ / "other.mp4");
  EXPECT_EQ(run(words).status, 1);
  EXPECT_EQ(lines_in("all.jsonl").size(), 2 * kFrames);
  EXPECT_EQ(lines_in("all.partial.jsonl").size(), kFrames);
}

TEST_F(PoseOutputs, OfACameraAreNeverReplaced) {
  const auto film = [&](int frames) {
    succeed(
        {concat("gst:videotestsrc is-live=true num-buffers=", frames, " ! video/x-raw,width=64,height=48"),
         "-o", "out/hall.mp4", "--poses", "out/hall.jsonl"});
  };
  film(5);
  film(3);
  EXPECT_THAT(files_in(home_ / "out"), ElementsAre("hall-2.jsonl", "hall-2.mp4", "hall.jsonl", "hall.mp4"));
  EXPECT_EQ(lines_in("out/hall.jsonl").size(), 5);
  EXPECT_EQ(inspect(home_ / "out/hall.mp4").frames, 5);
  EXPECT_EQ(inspect(home_ / "out/hall-2.mp4").frames, 3);
  expect_refusal({"in.mp4", "-o", "out/hall.mp4"}, "out/hall.mp4");
  expect_refusal({"in.mp4", "--poses", "out/hall.jsonl"}, "out/hall.jsonl");
}

TEST_F(PoseOutputs, HoldNoPasswordOrToken) {
  // The server takes the query for a part of the name.
  record("site/clip?token=hunter2", kH264 + " ! matroskamux");
  const WebServer server(home_ / "site");
  const std::string host = server.url().substr(std::size("http:/"));
  const std::string site = "http://admin:hunter2@" + host;
  environment_["GST_DEBUG"] = "souphttpsrc:4,uridecodebin:5,GST_PIPELINE:5";
  environment_["G_DEBUG"] = "";
  for (const char* poses : {"out/all.csv", "out/all.jsonl", "out"}) {
    const Outcome outcome =
        run({site + "/clip?token=hunter2", site + "/absent?token=hunter2", site,
             "gst:videotestsrc ! identity user-pw=hunter2", "-o", "out", "--poses", poses});
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr("(404), URL: http://" + host + "/absent"), Not(HasSubstr("hunter2"))));
  }
  EXPECT_THAT(lines_in("out/all.csv").at(1), StartsWith(server.url() + "/clip,0,"));
  EXPECT_THAT(files_in(home_ / "out"), ElementsAre("all.csv", "all.jsonl", "clip-pose.mp4", "clip.jsonl"));
  for (const std::string& name : files_in(home_ / "out"))
    EXPECT_THAT(text_in(home_ / "out/" + name), Not(HasSubstr("hunter2"))) << name;
}

TEST_F(PoseOutputs, HoldNoFormulaAndOnlyUtf8) {
  const Words names{"=1+1.jpg", "+1.jpg", "@a.jpg", " =1.jpg", "a;=1.jpg", "caf\xe9.jpg", "caf\xe8.jpg"};
  record("a.jpg", "jpegenc", 1);
  for (const std::string& name : names) fs::copy(home_ / "a.jpg", home_ / name);
  write_file_atomically(model_ + ".modelinfo",
                        "[modelinfo]\nversion=1.0\nfamily=heatmaps\njoints=-a,b,c\n"
                        "[image]\nranges=0,1\n[heatmaps]\nid=heatmaps\n");
  Words words = names;
  words.emplace_back("--format=csv");
  const std::string csv = succeed(words).out;
  ASSERT_TRUE(g_utf8_validate(csv.data(), std::ssize(csv), nullptr));
  EXPECT_THAT(csv, HasSubstr(",'-a_x,"));
  EXPECT_THAT(matches_of("^([^,]+),", csv),
              ElementsAre("input", "./=1+1.jpg", "./+1.jpg", "./@a.jpg", "./ =1.jpg", "\"a;=1.jpg\"",
                          "caf\ufffd.jpg", "caf\ufffd.jpg (2)"));
}

}  // namespace
}  // namespace sinew::test
