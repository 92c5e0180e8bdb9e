#include "tests/tools/pose_fixture.h"
#include "tests/tools/web_server.h"

namespace sinew::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

TEST_F(PoseCommand, WritesEachContainerWithItsSound) {
  record("in.mp4", kH264 + " ! mp4mux name=mux", 60, kSize,
         "audiotestsrc num-buffers=20 samplesperbuffer=4410 ! voaacenc ! queue max-size-time=0 ! mux.");
  for (const char* name : {"out.mp4", "out.mov", "out.mkv", "out.webm", "out.avi"}) {
    SCOPED_TRACE(name);
    const Outcome outcome = succeed({"in.mp4", "-o", name, "--poses", "-"});
    expect_markers(outcome.out, 60);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("60 frames"), HasSubstr(concat("wrote ", name))));
    EXPECT_EQ(inspect(home_ / name).frames, 60);
    EXPECT_NEAR(seconds_of_sound(home_ / name), 2, 0.15);
  }
}

TEST_F(PoseCommand, WritesEvenSizedVideoFromAnyFormat) {
  record("in.mkv", "videoconvert ! video/x-raw,format=RGB ! matroskamux", kFrames, {161, 121});
  expect_markers(succeed({"in.mkv", "-o", "out.mp4", "--poses", "-"}).out, kFrames, {161, 121});
  const Media media = inspect(home_ / "out.mp4");
  EXPECT_EQ(media.size, kSize);
  EXPECT_EQ(media.format, "I420");
}

TEST_F(PoseCommand, TurnsPhoneVideoUpright) {
  record("in.mp4", concat("videoflip video-direction=90l ! ", kH264, " ! mp4mux"));
  std::string file = text_in(home_ / "in.mp4");
  // The first two rows of the track header's matrix, in big-endian 16.16 numbers.
  const std::string quarter_turn{0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, '\xff', '\xff', 0, 0, 0, 0, 0, 0};
  write_file_atomically(home_ / "in.mp4",
                        file.replace(file.rfind("tkhd") + 44, quarter_turn.size(), quarter_turn));
  ASSERT_TRUE(inspect(home_ / "in.mp4").is_tagged_as_turned);
  expect_markers(succeed({"in.mp4", "-o", "out.mp4", "--poses", "-"}).out, kFrames);
  const Media media = inspect(home_ / "out.mp4");
  EXPECT_EQ(media.size, kSize);
  EXPECT_FALSE(media.is_tagged_as_turned);
}

TEST_F(PoseCommand, GivesAnUprightPhotoForAPhoto) {
  record("a.jpg",
         "videoflip video-direction=90l ! taginject tags=image-orientation=rotate-90 ! jpegenc ! jifmux", 1);
  // As a phone adds a preview.
  record("preview.jpg", "jpegenc", 1, {32, 24});
  write_file_atomically(home_ / "a.jpg", text_in(home_ / "a.jpg") + text_in(home_ / "preview.jpg"));
  record("b.png", "videoconvert ! pngenc", 1);
  record("c.bmp", "videoconvert ! video/x-raw,format=BGR ! avenc_bmp", 1);
  succeed({"a.jpg", "b.png", "c.bmp", "-o", "out", "--poses", "out"});
  EXPECT_THAT(files_in(home_ / "out"),
              ElementsAre("a-pose.jpg", "a.jsonl", "b-pose.png", "b.jsonl", "c-pose.bmp", "c.jsonl"));
  for (const char* name : {"a", "b", "c"}) expect_markers(text_in(home_ / concat("out/", name, ".jsonl")), 1);
  EXPECT_EQ(inspect(home_ / "out/a-pose.jpg").size, kSize);
  EXPECT_FALSE(inspect(home_ / "out/a-pose.jpg").is_tagged_as_turned);
  EXPECT_NE(text_in(home_ / "out/b-pose.png"), text_in(home_ / "b.png")) << "nothing was drawn";
}

TEST_F(PoseCommand, GoesOnPastBadFiles) {
  record("a/clip.mp4", kH264 + " ! mp4mux");
  record("b/clip.mp4", kH264 + " ! mp4mux");
  write_file_atomically(home_ / "cut.mp4", text_in(home_ / "a/clip.mp4").substr(0, 900));
  write_file_atomically(home_ / "text.mp4", "This is no video, whatever its name may say.\n");
  Pipeline(concat("audiotestsrc num-buffers=3 ! wavenc ! filesink location=", home_ / "sound.wav"))
      .run_or_throw();
  const Outcome outcome = run({"a/clip.mp4", "absent.mp4", "cut.mp4", "text.mp4", "sound.wav", "b/clip.mp4",
                               "-o", "out", "--poses", "all.jsonl"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("2 of 6 inputs done; failed: absent.mp4, cut.mp4, text.mp4, sound.wav"));
  EXPECT_THAT(files_in(home_ / "out"), ElementsAre("clip-2-pose.mp4", "clip-pose.mp4"));
  expect_markers(text_in(home_ / "all.jsonl"), 2 * kFrames);
  EXPECT_THAT(lines_of(text_in(home_ / "all.jsonl")).back(), HasSubstr("b/clip.mp4"));
}

TEST_F(PoseCommand, WritesCsvWithNamedJoints) {
  record("a,b.mp4", kH264 + " ! mp4mux");
  succeed({"a,b.mp4", "--poses", "out.csv", "--no-smoothing"});
  const Words rows = lines_of(text_in(home_ / "out.csv"));
  ASSERT_EQ(rows.size(), 1 + kFrames);
  EXPECT_EQ(
      rows[0],
      "input,frame,time,id,score,box_x,box_y,box_width,box_height,red_x,red_y,red_score,green_x,green_y,"
      "green_score,blue_x,blue_y,blue_score,filled");
  EXPECT_THAT(rows[4], StartsWith("\"a,b.mp4\",3,0.100000,1,"));
  g_auto(GStrv) cells = g_strsplit(rows[4].substr(rows[4].rfind('"')).c_str(), ",", -1);
  ASSERT_EQ(g_strv_length(cells), 19);
  EXPECT_NEAR(std::stof(cells[12]), usual_markers(kSize)[1].x, kPixels);
}

TEST_F(PoseCommand, ReadsAUrl) {
  record("clip.mkv", kH264 + " ! matroskamux streamable=true");
  const WebServer server(home_.path());
  expect_markers(succeed({server.url() + "/clip.mkv"}).out, kFrames);
  EXPECT_THAT(run({server.url() + "/absent.mkv"}).err, HasSubstr("404"));
}

TEST_F(PoseCommand, FallsBackOnAnotherEncoder) {
  record("in.mp4", kH264 + " ! mp4mux");
  for (const auto& [hidden, codec] :
       {std::pair{"x264enc:NONE", "video/x-h264"}, {"x264enc:NONE,openh264enc:NONE", "video/x-vp9"}}) {
    environment_["GST_PLUGIN_FEATURE_RANK"] = hidden;
    succeed({"in.mp4", "-o", "out.mp4"});
    EXPECT_THAT(text_in(home_ / "out.mp4"), Not(HasSubstr("x264")));
    EXPECT_EQ(inspect(home_ / "out.mp4").codec, codec);
  }
}

TEST_F(PoseCommand, NeverWritesOverAnInput) {
  record("in.mp4", kH264 + " ! mp4mux");
  const std::string before = text_in(home_ / "in.mp4");
  ASSERT_EQ(symlink("in.mp4", (home_ / "link.mp4").c_str()), 0);
  for (const Words& words : {Words{"in.mp4", "-o", "./in.mp4"},
                             {"in.mp4", "--poses", "link.mp4", "--format=csv"},
                             {"file://" + home_ / "in.mp4", "-o", "in.mp4", "--force"}})
    EXPECT_THAT(run(words).err, HasSubstr("will not write"));
  write_file_atomically(home_ / "in-pose.mp4", before);
  succeed({"in.mp4", "in-pose.mp4", "-o", "."});
  EXPECT_EQ(text_in(home_ / "in.mp4"), before);
  EXPECT_EQ(text_in(home_ / "in-pose.mp4"), before);
}

TEST_F(PoseCommand, ExplainsMistakesAndKeepsAnEarlierResult) {
  record("in.mp4", kH264 + " ! mp4mux");
  succeed({"in.mp4", "-o", "old.mp4"});
  const std::string earlier = text_in(home_ / "old.mp4");
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{}, "name an input"},
      {{"in.mp4", "-o", "out.txt"}, "mp4, m4v"},
      {{"in.mp4", "-o", "out.png"}, "cannot be written as a .png photo"},
      {{"in.mp4", "old.mp4", "-o", "out.mp4"}, "must name a folder"},
      {{"in.mp4", "--format", "xml"}, "jsonl or csv"},
      {{"in.mp4", "--poses", "out.c3d"}, "no .c3d format"},
      {{"in.mp4", "--poses", "rtsp://me:secret@camera/a"}, "cannot write to rtsp://camera/a;"},
      {{"in.mp4", "--masks", "-o", "old.mp4"}, "gives no masks"},
      {{"in.mp4", "--tiles", "99"}, "from -1 to 16"},
      {{"in.mp4", "--backend", "abacus"}, "one of auto, cpu"},
      {{"in.mp4", "--show"}, "cannot open a window"},
      {{"in.mp4", "--poses", "/dev/full"}, "No space left"},
      {{"in.mp4", "--model", "blazepose-lite", "-o", "old.mp4"}, "sinew fetch blazepose-lite"},
      {{"in.mp4", "--input-size", "wide", "-o", "old.mp4"}, "input-size is 'wide'"},
      {{"/dev/video999"}, "Cannot identify device"}};
  for (const auto& [words, explanation] : mistakes) {
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.status, 1) << explanation;
    EXPECT_THAT(outcome.err, HasSubstr(explanation));
    EXPECT_THAT(outcome.out, IsEmpty());
  }
  EXPECT_EQ(text_in(home_ / "old.mp4"), earlier);
  EXPECT_THAT(files_in(home_.path()), Not(::testing::Contains(HasSubstr(".part"))));
}

TEST_F(PoseCommand, RecordsAnMjpegCameraUntilInterrupted) {
  const std::string camera =
      kCamera + "video/x-raw,format=Y42B,width=320,height=240 ! jpegenc ! image/jpeg,width=320,height=240";
  const Outcome outcome = interrupt({camera, "-o", "out.mp4", "--poses", "poses.jsonl"}, "poses.jsonl");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  const Media media = inspect(home_ / "out.mp4");
  EXPECT_EQ(media.frames, lines_in("poses.jsonl").size());
  EXPECT_EQ(media.format, "I420");
  EXPECT_THAT(text_in(home_ / "poses.jsonl"), HasSubstr("\"time\""));
}

TEST_F(PoseCommand, KeepsTheRecordingOfACameraThatFails) {
  const Outcome outcome =
      run({kCamera + "video/x-raw,width=64,height=48 ! identity error-after=20", "-o", "out.mp4"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(inspect(home_ / "out.mp4").frames, 19);
}

TEST_F(PoseCommand, ChoosesAFluentCameraModeNear720p) {
  const auto mode = [](const char* type, int width, int height, const char* rates) {
    return concat(type, ",width=", width, ",height=", height, ",framerate=", rates, ";");
  };
  const char* raw = "video/x-raw,format=YUY2";
  const std::vector<std::pair<std::string, int>> cameras{
      {mode(raw, 1920, 1080, "5/1") + mode(raw, 1280, 720, "10/1") + mode(raw, 640, 480, "{30/1,15/1}") +
           mode(raw, 320, 240, "30/1"),
       640},
      {mode(raw, 1920, 1080, "30/1") + mode(raw, 1280, 720, "{60/1,25/1}"), 1280},
      {mode(raw, 1280, 720, "5/1") + mode(raw, 800, 600, "10/1"), 800},
      {"video/x-raw,format=NV12", 1280}};
  for (const auto& [modes, width] : cameras) {
    const Outcome outcome =
        succeed({"gst:videotestsrc is-live=true num-buffers=1 ! " + modes.substr(0, modes.rfind(';'))});
    EXPECT_EQ(nlohmann::json::parse(outcome.out).at("width"), width) << modes;
  }
}

TEST_F(PoseCommand, TakesTheBestInstalledModelThatGivesWhatIsWanted) {
  SKIP_WITHOUT_DATA();
  g_autofree char* data = g_canonicalize_filename(data_path("").c_str(), nullptr);
  const auto run_with = [&](const std::string& folders, const char* option) {
    const Words words{"pose", concat(data, "/expected/blazepose/pose.jpg"), "--format=csv", option};
    return Process(sinew_at(home_.path(), words, {{"SINEW_MODEL_PATH", folders}})).outcome();
  };
  const std::string older = concat(data, "/models");
  const std::string all = concat(older, ":", data, "/modern");
  const Outcome best = run_with(all, "--model=auto");
  EXPECT_THAT(best.err, StartsWith("model: rtmpose-s\n"));
  EXPECT_THAT(lines_of(best.out), ElementsAre(EndsWith("_heel_score,filled"), HasSubstr("pose.jpg,0,")));
  for (const Outcome& outcome : {run_with(older, "--boxes"), run_with(all, "--masks")}) {
    EXPECT_THAT(outcome.err, StartsWith("model: blazepose-full\n"));
    const Words rows = lines_of(outcome.out);
    ASSERT_EQ(rows.size(), 2) << outcome.err;
    EXPECT_THAT(rows[0], AllOf(HasSubstr(",left_wrist_x,"), HasSubstr(",right_heel_world_z,")));
    for (const std::string& row : rows) EXPECT_EQ(std::count(row.begin(), row.end(), ','), 9 + 33 * 7);
  }
}

TEST_F(PoseCommand, WritesTheSameCsvHeaderWhetherOrNotAnyoneIsSeen) {
  SKIP_WITHOUT_DATA();
  g_autofree char* data = g_canonicalize_filename(data_path("").c_str(), nullptr);
  environment_["SINEW_MODEL_PATH"] = concat(data, "/models");
  model_ = "blazepose-lite";
  record("nobody.png", "videoconvert ! pngenc", 1);
  const Words somebody =
      lines_of(succeed({concat(data, "/expected/blazepose/pose.jpg"), "--format=csv"}).out);
  ASSERT_EQ(somebody.size(), 2);
  EXPECT_THAT(lines_of(succeed({"nobody.png", "--format=csv"}).out), ElementsAre(somebody[0]));
  EXPECT_THAT(
      lines_of(succeed({"gst:videotestsrc is-live=true num-buffers=1 pattern=black", "--format=csv"}).out),
      ElementsAre(somebody[0] + ",clock,event"));
}

}  // namespace
}  // namespace sinew::test
