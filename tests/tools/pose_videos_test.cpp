// Videos as people really have them: trimmed, at a variable rate, with odd sound, or damaged.

#include "tests/tools/pose_fixture.h"
#include "tests/tools/web_server.h"

namespace sinew::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using ::testing::SizeIs;

using Times = std::vector<double>;

class PoseVideos : public PoseCommand {
 protected:
  /// Four seconds, with a keyframe in each and with reordered frames.
  PoseVideos() { ffmpeg("-f lavfi -i testsrc2=s=96x64:d=4:r=30 -g 30 -preset superfast whole.mp4"); }

  /// When ffmpeg shows each frame, counted from the first.
  Times times_in(const std::string& name) const {
    const std::string list = output_of(concat(
        "ffprobe -v error -select_streams v -show_entries frame=best_effort_timestamp_time -of csv=p=0 ",
        home_ / name));
    Times times;
    for (const std::string& time : matches_of(R"(^([\d.]+))", list)) times.push_back(std::stod(time));
    return from_first(times);
  }

  static Times positions_in(const std::string& poses) {
    Times times;
    for (const std::string& line : lines_of(poses))
      times.push_back(nlohmann::json::parse(line).at("position"));
    return times;
  }

  static Times from_first(Times times) {
    for (size_t i = times.size(); i-- > 0;) times[i] -= times[0];
    return times;
  }

  static auto is_at(const Times& times) { return Pointwise(DoubleNear(0.002), times); }

  WebServer server_{home_.path()};
};

TEST_F(PoseVideos, GiveEveryFrameAtItsPosition) {
  const std::pair<const char*, const char*> videos[] = {
      {"trimmed.mp4", "-ss 1.9 -i whole.mp4 -t 1.5 -c copy -movflags faststart"},
      {"short.mp4", "-i whole.mp4 -frames:v 3 -movflags faststart"},
      {"no-edit-list.mp4", "-i whole.mp4 -t 1 -use_editlist 0 -movflags faststart"},
      {"animation.gif", "-i whole.mp4 -t 1 -r 10"}};
  for (const auto& [name, arguments] : videos) {
    ffmpeg(concat(arguments, " ", name));
    for (const std::string& input : {std::string(name), concat(server_.url(), "/", name)})
      EXPECT_THAT(from_first(positions_in(succeed({input}).out)), is_at(times_in(name))) << input;
  }
  EXPECT_NEAR(positions_in(succeed({"trimmed.mp4"}).out).at(0), 0, 0.002);
}

TEST_F(PoseVideos, AreNotTakenForTheirTitlePicture) {
  ffmpeg("-f lavfi -i color=s=32x32:d=0.1 -i whole.mp4 -map 0 -map 1 -c:v:1 copy titled.mp4");
  EXPECT_THAT(positions_in(succeed({"titled.mp4"}).out), SizeIs(120));
}

TEST_F(PoseVideos, KeepAVariableRateInEveryContainer) {
  const char* uneven = "-i whole.mp4 -t 2 -vf 'select=lt(n\\,6)+not(mod(n\\,19))' -vsync vfr ";
  // MP4 states the usual rate, and Matroska the mean.
  ffmpeg(concat(uneven, "in.mp4"));
  ffmpeg("-i in.mp4 -c copy in.mkv");
  ASSERT_THAT(times_in("in.mp4"), SizeIs(9));
  for (const char* input : {"in.mp4", "in.mkv"}) {
    for (const char* output : {"out.mp4", "out.avi", "out.webm"}) {
      succeed({input, "-o", output});
      EXPECT_THAT(times_in(output), is_at(times_in(input))) << input << " as " << output;
    }
  }
}

TEST_F(PoseVideos, KeepShortSoundAndManyChannels) {
  ffmpeg("-i whole.mp4 -f lavfi -i sine=d=0.5 -c:v copy short.mp4");
  succeed({"short.mp4", "-o", "out.mp4"});
  EXPECT_NEAR(seconds_of_sound(home_ / "out.mp4"), 0.5, 0.1);
  for (const auto& [channels, output] : {std::pair{4, "out.mp4"}, {6, "out.webm"}, {16, "out.avi"}}) {
    // Only the last channel has sound.
    Words waves(channels, "0");
    waves.back() = "sin(2000*t)";
    ffmpeg(concat("-i whole.mp4 -f lavfi -i 'aevalsrc=", join(waves, "|"),
                  ":s=48000' -t 0.5 -c:v copy -c:a pcm_s24le in.mov"));
    succeed({"in.mov", "-o", output});
    const Words peak = matches_of(R"(max_volume: (\S+))",
                                  ffmpeg(concat("-v info -i ", output, " -af volumedetect -f null -")));
    ASSERT_THAT(peak, SizeIs(1)) << channels;
    EXPECT_GT(std::stod(peak[0]), -20) << channels;
  }
}

TEST_F(PoseVideos, FailIfCutOrHoled) {
  const std::pair<const char*, const char*> containers[] = {{"a.mp4", "-movflags faststart"},
                                                            {"b.mp4", "-movflags frag_keyframe+empty_moov"},
                                                            {"c.mkv", ""},
                                                            {"d.avi", ""},
                                                            {"e.flv", ""},
                                                            {"f.ts", ""}};
  for (const auto& [name, options] : containers) {
    ffmpeg(concat("-i whole.mp4 -c copy ", options, " ", name));
    const std::string whole = text_in(home_ / name);
    const size_t fifth = whole.size() / 5;
    write_file_atomically(home_ / concat("short-", name), whole.substr(0, 4 * fifth | 1));
    write_file_atomically(home_ / concat("holed-", name),
                          std::string(whole).replace(2 * fifth, fifth, fifth, 0));
    for (const std::string& place : {std::string(), server_.url() + "/"}) {
      const Outcome outcome =
          run({place + name, concat(place, "short-", name), concat(place, "holed-", name), "--poses", "out"});
      EXPECT_THAT(outcome.err, HasSubstr(concat("1 of 3 inputs done; failed: ", place, "short-")));
      EXPECT_THAT(outcome.err,
                  ContainsRegex("short-.*: it is cut short.*; read [0-9]+ frames, the last at [23]"));
    }
    EXPECT_THAT(lines_in(concat("out/", name[0], ".jsonl")), SizeIs(120));
    for (const char* kind : {"out/short-", "out/holed-"}) {
      EXPECT_THAT(lines_in(concat(kind, name[0], ".jsonl")), SizeIs(0));
      EXPECT_THAT(lines_in(concat(kind, name[0], ".partial.jsonl")), SizeIs(::testing::Gt(30)));
    }
  }
  EXPECT_EQ(run({server_.url() + "/cut/c.mkv"}).status, 1);
}

TEST_F(PoseVideos, PassIfOnlyUnusual) {
  const std::pair<const char*, const char*> videos[] = {
      {"longer-sound.mkv", "-f lavfi -i sine=d=3 -i whole.mp4 -vf trim=0:0.5"},
      {"no-sizes.mkv", "-i whole.mp4 -t 0.5 -live 1"},
      {"hidden-frames.webm", "-i whole.mp4 -t 1 -c:v libvpx -auto-alt-ref 1 -lag-in-frames 16"},
      {"no-first-keyframe.mkv", "-i whole.mp4 -ss 0.5 -t 1 -c copy -copyinkf"},
      {"open-gop.mkv", "-i open.mkv -ss 0.5 -c copy"},
      {"reordered.avi", "-i whole.mp4 -t 1 -c:v mpeg4 -bf 2"}};
  ffmpeg("-i whole.mp4 -t 2 -g 20 -x264-params open-gop=1:b-adapt=0 open.mkv");
  Words words;
  for (const auto& [name, arguments] : videos) ffmpeg(concat(arguments, " ", words.emplace_back(name)));
  // As some cameras add data of their own.
  write_file_atomically(home_ / words.emplace_back("trailer.mp4"),
                        text_in(home_ / "whole.mp4") + std::string(99, '\xee'));
  succeed(words);
}

}  // namespace
}  // namespace sinew::test
