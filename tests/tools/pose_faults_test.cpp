// `sinew pose` with nobody watching: cameras that come and go, full disks, kills and rivals.

#include <sys/stat.h>

#include <atomic>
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

constexpr const char* kLost = R"("camera_lost": true)";
constexpr Size kOtherSize{120, 200};
const std::string kNoisyCamera =
    "gst:videotestsrc is-live=true pattern=snow ! video/x-raw,width=64,height=48,framerate=60/1";
/// Prints its port, and then gives every caller the JPEG file that it was started with, again and again.
constexpr const char* kMjpegServer = R"(
import http.server, sys, time
photo = open(sys.argv[1], "rb").read()
class Camera(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        while True:
            self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + photo + b"\r\n")
            time.sleep(1 / 30)
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera)
print(server.server_port)
server.serve_forever()
)";

class PoseFaults : public PoseCommand {
 protected:
  /// An MJPEG camera in another process than the command's, which `camera_input` opens.
  std::unique_ptr<Pipeline> plug_in(Size size) const {
    auto camera = std::make_unique<Pipeline>(
        concat("multifilesrc name=lens location=", photo_of(size),
               " ! identity sleep-time=20000 ! valve name=shutter",
               " ! shmsink name=socket wait-for-connection=false sync=false shm-size=4000000 socket-path=",
               models_ / "camera"));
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
  std::atomic<int> connections = 0;
  auto camera = plug_in(kSize);
  await_frames(program, kSize);
  camera.reset();
  camera = plug_in(kOtherSize);
  await_frames(program, kOtherSize);
  const std::string stall = "no frame for 1 s; trying again";
  const size_t stalls = matches_of(stall, program.output()).size();
  camera->set("shutter", "drop", "true");
  program.await(stall, stalls + 1);
  // The first of these connections gives no frame, and must leave no file.
  const auto count = +[](GstElement*, int, std::atomic<int>* connections) { ++*connections; };
  g_signal_connect(camera->element("socket"), "client-connected", G_CALLBACK(count), &connections);
  wait_until([&] { return connections >= 2; }, [&] { return program.output(); });
  camera->set("shutter", "drop", "false");
  await_frames(program, kOtherSize);
  program.signal(SIGTERM);
  const Outcome outcome = program.outcome();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("frames are coming"));
  EXPECT_THAT(matches_of(R"(CRITICAL \S+ \S+ (\w+))", outcome.err), ::testing::Each("gst_poll_remove_fd"));

  int64_t last_pts = -1;
  std::set<int> ids;
  const Words lines = lines_of(outcome.out);
  EXPECT_THAT(lines.at(0), HasSubstr(kLost));
  const size_t outages = matches_of(kLost, outcome.out).size();
  EXPECT_GE(outages, 3);
  for (const std::string& text : std::span(lines).subspan(1)) {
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
  EXPECT_EQ(frames, lines.size() - outages);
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
  EXPECT_THAT(run({"in.mp4", "--reconnect"}).err, HasSubstr("only cameras and URLs"));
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
    const size_t outages = matches_of(kLost, outcome.out).size();
    EXPECT_GE(outages, 2);
    EXPECT_THAT(lines_of(outcome.out).back(), HasSubstr(kLost));
    EXPECT_EQ(media.frames, lines_of(outcome.out).size() - outages);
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
  EXPECT_EQ(interrupt({kNoisyCamera, "-o", "out.mp4", "--poses", "out.jsonl"}, "out.jsonl").status, 0);
  EXPECT_EQ(drafts(), left);
}

TEST_F(PoseFaults, AKillReplacesNothingAndWhatItLeftIsSweptUp) {
  record("in.mp4", kH264 + " ! mp4mux");
  record("long.mp4", kH264 + " ! mp4mux", 600, {32, 32});
  const ScratchFolder other;
  Process first(command(
      {"long.mp4", "-o", "out.mp4", "--poses", "out.jsonl", "--model", write_marker_model(other, 30)}));
  wait_until([&] { return lines_in("out.jsonl.1.part").size() > kFrames; }, [&] { return first.output(); });
  first.signal(SIGSTOP);
  succeed({"in.mp4", "-o", "out.mp4", "--poses", "out.jsonl"});
  EXPECT_THAT(drafts(), ElementsAre("out.jsonl.1.part", "out.mp4.1.part"));
  first.signal(SIGKILL);
  first.status();
  EXPECT_THAT(text_in(home_ / "out.jsonl.1.part"), AllOf(HasSubstr(R"("width": 32,)"), EndsWith("}\n")));
  expect_markers(text_in(home_ / "out.jsonl"), kFrames);
  EXPECT_EQ(inspect(home_ / "out.mp4").frames, kFrames);

  succeed({"in.mp4", "-o", "out.mp4", "--poses", "out.jsonl"});
  EXPECT_THAT(drafts(), IsEmpty());
  expect_markers(text_in(home_ / "out.jsonl"), kFrames);
}

TEST_F(PoseFaults, ACsvFileTellsALostCameraFromAnEmptyRoom) {
  auto camera = plug_in(kSize);
  Process program(command({camera_input(), "--patience=0.2", "--format=csv"}));
  const std::string clock = R"(,\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z,)";
  program.await("\\d" + clock + "$");
  camera->set("shutter", "drop", "true");
  program.await("," + clock + "camera_lost$");
  camera->set("shutter", "drop", "false");
  program.await("," + clock + "camera_back$");
  program.signal(SIGTERM);
  const Words rows = lines_of(program.outcome().out);
  EXPECT_THAT(rows.at(0), EndsWith(",blue_score,filled,clock,event"));
  // The camera's name holds one more.
  for (const std::string& row : std::span(rows).subspan(1))
    EXPECT_EQ(std::ranges::count(row, ','), std::ranges::count(rows[0], ',') + 1) << row;
}

TEST_F(PoseFaults, CamerasRunSideBySideWithEachOtherAndWithFiles) {
  record("in.mp4", kH264 + " ! mp4mux");
  Process server(Launch{{"/usr/bin/python3", "-uc", kMjpegServer, photo_of(kOtherSize)}});
  const std::string url = concat("http://127.0.0.1:", server.await(R"(^(\d+)\n)"), "/video");
  Process program(command({url + "?key=first", url + "?key=second", "in.mp4", kNoisyCamera, "/dev/video999",
                           "-o", "out", "--poses", "-"}));
  for (const std::string& name : {url + '"', url + R"( \(2\))", std::string("gst:")})
    program.await(R"("stream": ")" + name + R"(.*"time".*"id")", 3);
  program.await("wrote out/in-pose.mp4");
  program.await(concat(R"("stream": "/dev/video999".*)", kLost));
  program.signal(SIGINT);
  EXPECT_THAT(program.outcome().err, HasSubstr("4 of 5 inputs done; failed: /dev/video999"));
  EXPECT_THAT(files_in(home_ / "out"),
              ElementsAre("camera-pose.mp4", "in-pose.mp4", "video-2-pose.mp4", "video-pose.mp4"));
  EXPECT_EQ(inspect(home_ / "out/video-pose.mp4").frames, matches_of(url + '"', program.output()).size());
}

TEST_F(PoseFaults, ASignalEndsAJobThatIsStuck) {
  record("in.mp4", kH264 + " ! mp4mux");
  // The second input's poses go to a pipe that nobody ever opens.
  std::filesystem::create_directory(home_ / "out");
  ASSERT_EQ(mkfifo((home_ / "out/camera.jsonl").c_str(), 0600), 0);
  Process program(command({"in.mp4", kNoisyCamera, "--poses", "out"}));
  program.await("wrote out/in.jsonl");
  const auto gives_up = [&] {
    program.signal(SIGTERM);
    return program.output().find("stopped before the files were finished") != std::string::npos;
  };
  wait_until(gives_up, [&] { return program.output(); });
  EXPECT_EQ(program.status(), 1);
}

TEST_F(PoseFaults, AFullDiskLeavesWholeLines) {
  record("in.mp4", kH264 + " ! mp4mux", 30);
  for (const std::string name : {"out.jsonl", "out.csv", "-"}) {
    const Words words{"in.mp4", "--poses", name};
    const auto written = [&](const Outcome& outcome) {
      return name == "-" ? outcome.out
                         : text_in(home_ / (outcome.status == 0 ? name : "out.partial" + name.substr(3)));
    };
    const std::string whole = written(succeed(words));
    const size_t room = whole.find('\n', whole.size() / 2) - 3;
    EXPECT_EQ(written(run_on_full_disk(words, room)), whole.substr(0, whole.rfind('\n', room) + 1));
    EXPECT_EQ(text_in(home_ / name), name == "-" ? "" : whole);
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
              AllOf(HasSubstr("cannot write out.mp4"), HasSubstr("kept the unfinished " + drafts()[0])));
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
