// `sinew pose` with nobody watching: cameras that come and go, full disks, kills and rivals.

#include <filesystem>

#include "tests/tools/pose_fixture.h"

namespace sinew::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

constexpr Size kOtherSize{120, 200};
const std::string kNoisyCamera =
    "gst:videotestsrc is-live=true pattern=snow ! video/x-raw,width=64,height=48,framerate=60/1";

class PoseFaults : public PoseCommand {
 protected:
  /// An MJPEG camera in another process than the command's, which `camera_input` opens.
  std::unique_ptr<Pipeline> plug_in(Size size) const {
    auto camera = std::make_unique<Pipeline>(concat(
        "multifilesrc name=lens location=", photo_of(size),
        " ! identity sleep-time=20000 ! valve name=shutter",
        " ! shmsink wait-for-connection=false sync=false shm-size=4000000 socket-path=", models_ / "camera"));
    camera->set_state(GST_STATE_PLAYING);
    return camera;
  }

  std::string camera_input() const {
    return concat("gst:shmsrc is-live=true do-timestamp=true socket-path=", models_ / "camera",
                  " ! image/jpeg,framerate=30/1");
  }

  std::string photo_of(Size size) const {
    const std::string name = concat("photos/", size.width, ".jpg");
    record(name, "jpegenc", 1, size);
    return home_ / name;
  }

  /// Waits for a few more frames of that size.
  static void await_frames(Process& program, Size size) {
    const std::string line = concat(R"("width": )", size.width, R"(,.*"id".*\n)");
    program.await(line, matches_of(line, program.output()).size() + 3);
  }

  Words drafts() const {
    Words names = files_in(home_.path());
    std::erase_if(names, [](const std::string& name) { return !name.ends_with(".part"); });
    return names;
  }

  void await_draft(Process& program, size_t bytes) const {
    wait_until([&] { return !drafts().empty() && std::filesystem::file_size(home_ / drafts()[0]) >= bytes; },
               [&] { return program.output(); });
  }

  Outcome run_on_full_disk(const Words& words, size_t bytes) const {
    Launch launch = command(words);
    launch.file_size_limit = bytes;
    const Outcome outcome = Process(launch).outcome();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("File too large"));
    return outcome;
  }

  /// Runs the command as "$@" of a shell's line.
  Launch in_shell(const std::string& line, const Words& words) const {
    Launch launch = command(words);
    launch.words.insert(launch.words.begin(), {"/bin/sh", "-c", line, "sh"});
    return launch;
  }
};

TEST_F(PoseFaults, ReconnectsToACameraThatIsLateVanishesAndStalls) {
  write_file_atomically(home_ / "out.mp4", "last month's");
  // shmsrc raises a critical of its own when it finds no socket.
  environment_["G_DEBUG"] = "";
  Process program(command({camera_input(), "--reconnect", "--patience=1", "-o", "out.mp4", "--poses", "-"}));
  program.await("Could not open socket.*trying again");
  auto camera = plug_in(kSize);
  await_frames(program, kSize);
  camera.reset();
  camera = plug_in(kOtherSize);
  await_frames(program, kOtherSize);
  const std::string stall = "no frame for 1 s; trying again";
  const size_t stalls = matches_of(stall, program.output()).size();
  camera->set("shutter", "drop", "true");
  program.await(stall, stalls + 1);
  // Long enough for a connection that gives no frame, which must leave no file.
  g_usleep(3 * G_USEC_PER_SEC / 2);
  camera->set("shutter", "drop", "false");
  await_frames(program, kOtherSize);
  program.signal(SIGTERM);
  const Outcome outcome = program.outcome();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("frames are coming"));
  EXPECT_THAT(matches_of(R"(CRITICAL \S+ \S+ (\w+))", outcome.err), ::testing::Each("gst_poll_remove_fd"));

  int64_t last_pts = -1;
  std::set<int> ids;
  for (const std::string& text : lines_of(outcome.out)) {
    const auto line = nlohmann::json::parse(text);
    EXPECT_GT(line.at("pts"), std::exchange(last_pts, line.at("pts")));
    for (const auto& pose : line.at("poses")) {
      ids.insert(pose.at("id").get<int>());
      EXPECT_LT(last_pts - line.at("source_pts").get<int64_t>(), 1'000'000'001);
    }
  }
  EXPECT_GE(ids.size(), 3);
  const Words videos = matches_of("wrote (.*)", outcome.err);
  ASSERT_GE(videos.size(), 3);
  EXPECT_EQ(videos.front(), "out-2.mp4");
  size_t frames = 0;
  for (const std::string& video : videos) frames += inspect(home_ / video).frames;
  EXPECT_EQ(frames, lines_of(outcome.out).size());
  EXPECT_EQ(inspect(home_ / videos.back()).size, kOtherSize);
  EXPECT_EQ(text_in(home_ / "out.mp4"), "last month's");
  EXPECT_THAT(drafts(), IsEmpty());
}

TEST_F(PoseFaults, ReconnectingKeepsEarlierPosesAndStopsForAMistake) {
  write_file_atomically(home_ / "poses.csv", "last month's");
  const Outcome outcome = run({kNoisyCamera, "--reconnect", "--input-size=wide", "--poses=poses.csv"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("go to poses-2.csv"), HasSubstr("input-size is 'wide'")));
  EXPECT_EQ(text_in(home_ / "poses.csv"), "last month's");
  EXPECT_THAT(run({"in.mp4", "--reconnect"}).err, HasSubstr("one camera or URL"));
}

TEST_F(PoseFaults, OutlastsAStallAChangeOfSizeAndAHangUpInOneVideo) {
  for (const std::string name : {"out.mp4", "out.mkv"}) {
    auto camera = plug_in(kSize);
    Process program(in_shell(R"(trap "" HUP; exec "$@")",
                             {camera_input(), "--patience=0.2", "-o", name, "--poses", "-"}));
    await_frames(program, kSize);
    program.signal(SIGHUP);
    camera->set("shutter", "drop", "true");
    program.await("no frame for 0.2 s; still waiting");
    camera->set("lens", "location", photo_of(kOtherSize));
    camera->set("shutter", "drop", "false");
    await_frames(program, kOtherSize);
    camera.reset();
    const Outcome outcome = program.outcome();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("frames are coming"), HasSubstr("--reconnect would wait")));
    const Media media = inspect(home_ / name);
    EXPECT_EQ(media.frames, lines_of(outcome.out).size());
    EXPECT_EQ(media.size, kSize);
  }
}

TEST_F(PoseFaults, AKilledRecordingPlaysAndIsKept) {
  Process program(command({kNoisyCamera, "-o", "out.mp4"}));
  await_draft(program, 200'000);
  program.signal(SIGKILL);
  program.status();
  const Words left = drafts();
  ASSERT_THAT(left, SizeIs(1));
  EXPECT_THAT(files_in(home_.path()), Not(Contains("out.mp4")));
  EXPECT_GT(inspect(home_ / left[0]).frames, 30);
  interrupt(kNoisyCamera);
  EXPECT_EQ(drafts(), left);
}

TEST_F(PoseFaults, ARivalIsKeptOutAndWhatAKillLeftIsSweptUp) {
  record("in.mp4", kH264 + " ! mp4mux");
  record("long.mp4", kH264 + " ! mp4mux", 600, {32, 32});
  const ScratchFolder other;
  Process first(command(
      {"long.mp4", "-o", "out.mp4", "--poses", "out.jsonl", "--model", write_marker_model(other, 30)}));
  wait_until([&] { return !text_in(home_ / "out.jsonl").empty(); }, [&] { return first.output(); });
  first.signal(SIGSTOP);
  EXPECT_THAT(run({"in.mp4", "--poses", "out.jsonl"}).err, HasSubstr("another process is writing it"));
  succeed({"in.mp4", "-o", "out.mp4"});
  EXPECT_THAT(drafts(), ElementsAre("out.mp4.1.part"));
  first.signal(SIGKILL);
  first.status();
  EXPECT_THAT(text_in(home_ / "out.jsonl"), AllOf(HasSubstr(R"("width": 32,)"), EndsWith("}\n")));
  EXPECT_EQ(inspect(home_ / "out.mp4").frames, kFrames);

  succeed({"in.mp4", "-o", "out.mp4", "--poses", "out.jsonl"});
  EXPECT_THAT(drafts(), IsEmpty());
  expect_markers(text_in(home_ / "out.jsonl"), kFrames);
}

TEST_F(PoseFaults, AFullDiskLeavesWholeLines) {
  record("in.mp4", kH264 + " ! mp4mux", 30);
  for (const std::string name : {"out.jsonl", "out.csv", "-"}) {
    const Words words{"in.mp4", "--poses", name};
    const auto written = [&](const Outcome& outcome) {
      return name == "-" ? outcome.out : text_in(home_ / name);
    };
    const std::string whole = written(succeed(words));
    const size_t room = whole.find('\n', whole.size() / 2) - 3;
    EXPECT_EQ(written(run_on_full_disk(words, room)), whole.substr(0, whole.rfind('\n', room) + 1));
  }
  const Outcome nobody = run({"gst:videotestsrc num-buffers=1 pattern=black ! video/x-raw,width=64,height=48",
                              "--format=csv", "--poses=/dev/full"});
  EXPECT_EQ(nobody.status, 1);
  EXPECT_THAT(nobody.err, HasSubstr("No space left"));
}

TEST_F(PoseFaults, AFullDiskKeepsTheEarlierVideoAndWhatACameraGave) {
  record("in.mp4", kH264 + " ! mp4mux");
  succeed({"in.mp4", "-o", "out.mp4"});
  const std::string earlier = text_in(home_ / "out.mp4");
  run_on_full_disk({"in.mp4", "-o", "out.mp4"}, earlier.size() - 100);
  EXPECT_THAT(drafts(), IsEmpty());

  const Outcome outcome = run_on_full_disk({kNoisyCamera, "-o", "out.mp4", "--reconnect"}, 200'000);
  ASSERT_THAT(drafts(), SizeIs(1));
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("cannot write out-2.mp4"), HasSubstr("kept the unfinished " + drafts()[0])));
  EXPECT_GT(inspect(home_ / drafts()[0]).frames, 30);
  EXPECT_EQ(text_in(home_ / "out.mp4"), earlier);
}

TEST_F(PoseFaults, FinishesTheVideoWhenTheReaderOfPosesLeaves) {
  const Outcome outcome =
      Process(in_shell(R"("$@" | head -n 3)", {kNoisyCamera, "-o", "out.mp4", "--poses", "-"})).outcome();
  EXPECT_THAT(outcome.err, HasSubstr("cannot write to standard output: Broken pipe"));
  EXPECT_GE(inspect(home_ / "out.mp4").frames, 3);
}

TEST_F(PoseFaults, TakesAnyNameForEveryPath) {
  record("in.mp4", kH264 + " ! mp4mux");
  const std::string stem = concat(kOddName, "/", kOddName);
  std::filesystem::create_directory(home_ / kOddName);
  std::filesystem::rename(home_ / "in.mp4", home_ / stem + ".mp4");
  for (const char* ending : {"", ".modelinfo"})
    std::filesystem::copy(model_ + ending, home_ / stem + ".onnx" + ending);
  model_ = stem + ".onnx";
  environment_["XDG_CACHE_HOME"] = home_ / kOddName;
  succeed({stem + ".mp4", "-o", stem + ".mkv", "--poses", kOddName});
  EXPECT_EQ(inspect(home_ / stem + ".mkv").frames, kFrames);
  expect_markers(text_in(home_ / stem + ".jsonl"), kFrames);

  environment_["LC_ALL"] = "C.UTF-8";
  const Outcome outcome = succeed({stem + ".mp4", stem + ".mkv", "-o", kOddName, "--poses", "-"});
  EXPECT_EQ(nlohmann::json::parse(lines_of(outcome.out).at(0)).at("stream"), stem + ".mp4");
  EXPECT_EQ(inspect(home_ / stem + "-pose.mp4").frames, kFrames);
}

}  // namespace
}  // namespace sinew::test
