// The pipelines, commands and programs that the README and docs/ show, read from those pages and run on real
// video. Only what needs hardware, or a model that the test data lacks, is replaced.

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <set>

#include "core/base/file.h"
#include "tests/pipelines/examples.h"
#include "tests/support/graph_builder.h"
#include "tests/support/onnx_writer.h"
#include "tests/support/optional.h"
#include "tests/support/udp_listener.h"

namespace sinew::test {
namespace {

namespace fs = std::filesystem;
using ::testing::Ge;
using ::testing::SizeIs;

/// Regular expressions, each with its replacement.
using Edits = std::vector<std::pair<std::string, std::string>>;

std::string edited(std::string text, const Edits& edits) {
  for (const auto& [pattern, replacement] : edits) {
    g_autoptr(GRegex) regex = g_regex_new(pattern.c_str(), {}, {}, nullptr);
    g_autofree char* result = g_regex_replace(regex, text.c_str(), -1, 0, replacement.c_str(), {}, nullptr);
    text = result;
  }
  return text;
}

std::string all_pages() { return output_of("cd " SINEW_SOURCE_FOLDER "; cat README.md docs/*.md"); }

/// The indented examples that match, each on one line and without its comment.
std::set<std::string> examples_like(const std::string& pattern) {
  const std::string text = edited(all_pages(), {{"(?s)```.*?```", ""}, {R"( *\\\n +)", " "}, {" +# .*", ""}});
  const std::vector<std::string> found = matches_of(concat("^    (", pattern, ")$"), text);
  return {found.begin(), found.end()};
}

/// The fenced programs in that language that start a pipeline.
std::vector<std::string> programs_in(const std::string& language) {
  std::vector<std::string> blocks = matches_of(concat("(?s)^```", language, "\n(.*?)^```"), all_pages());
  std::erase_if(blocks,
                [](const std::string& block) { return block.find("parse_launch") == std::string::npos; });
  return blocks;
}

class DocsExamples : public RealVideoTest {
 protected:
  void SetUp() override {
    RealVideoTest::SetUp();
    if (IsSkipped()) return;
    fs::create_symlink(data_path("models/posenet_mobilenet_075.onnx"), folder_ / "posenet.onnx");
    fs::create_symlink(data_path("modern/rtmpose-s-halpe26.onnx"), folder_ / "rtmpose-m.onnx");
    fs::create_symlink(data_path("modern/yolox_nano.onnx"), folder_ / "yolox_nano.onnx");
    fs::create_symlink("clip.mp4", folder_ / "dance.mp4");
    write_rules_files();
    GraphBuilder style;
    style.output(style.node("Relu", {style.input("image", {1, 3, 180, 320})}), "styled");
    write_onnx(folder_ / "style.onnx", style.graph());
  }

  /// A block of rules starts with its file's name, in a comment.
  void write_rules_files() const {
    for (const std::string& rules : matches_of(R"((?s)^```ini\n(# \w+\.ini\n.*?)^```)", all_pages()))
      write_file_atomically(folder_ / rules.substr(2, rules.find('\n') - 2), rules);
  }

  /// Gives a part of a pipeline its ends, and software in the place of cameras, GPUs and screens.
  static std::string runnable(const std::string& example) {
    const bool has_poses = example.find("pose") != std::string::npos;
    return edited(example, {{R"(^gst-launch-1\.0( -\w)* )", ""},
                            {R"(^\.\.\. ! (?=vulkanupload))", "v4l2src ! video/x-raw,format=RGBA ! "},
                            {R"(^(\.\.\. ! |(?=tensorconvert|posedetect)))", "v4l2src ! "},
                            {R"((?<!sink)( ! \.\.\.|(?<=poseoverlay|poseparse))$)", " ! autovideosink"},
                            {R"(^v4l2src (?=! image/jpeg))", "v4l2src ! jpegenc "},
                            {R"(^(v4l2src|libcamerasrc|nvarguscamerasrc)[^!]*)", concat(kCamera, " ")},
                            {R"(location=FILE\b)", "location=clip.mp4"},
                            {R"(model=(FILE|\.\.\.))", "model=posenet.onnx"},
                            {"model=FINDER", "model=rtmdet-nano"},
                            {"model=LANDMARKS", "model=rtmpose-s"},
                            {R"(\byourdetector\b)", "posedetect model=blazepose-lite"},
                            {R"(\bnvh264(dec|enc)\b)", "identity"},
                            {R"(\bbackend=\w+( provider=\S+)?)", "backend=cpu"},
                            {R"( parts=\S+)", ""},
                            {"vulkansink", "'video/x-raw(ANY),format=RGBA' ! autovideosink"},
                            {R"(\b(autovideo|nv3d)sink$)", has_poses ? "posejson ! fdsink" : "fakesink"},
                            {"^", "gst-launch-1.0 -q "}});
  }
};

TEST_F(DocsExamples, PipelinesRunToTheirEnd) {
  std::set<std::string> pipelines;
  for (const std::string& example : examples_like("(?!sinew ).* ! .*")) pipelines.insert(runnable(example));
  EXPECT_THAT(pipelines, SizeIs(Ge(8)));
  // Those on Vulkan go last, so that the rest run where there is none.
  std::vector ordered(pipelines.begin(), pipelines.end());
  const auto needs_vulkan = [](const std::string& pipeline) {
    return pipeline.find("vulkanupload") != std::string::npos;
  };
  std::ranges::stable_sort(ordered, {}, needs_vulkan);
  for (const std::string& pipeline : ordered) {
    SCOPED_TRACE(pipeline);
    if (needs_vulkan(pipeline)) skip_without_element("vulkanupload");
    const std::string output = output_of(here(pipeline));
    if (pipeline.ends_with("posejson ! fdsink")) expect_people(output);
    for (const std::string& file : matches_of(R"(posejson ! filesink location=(\S+))", pipeline))
      expect_people(text_in(folder_ / file));
  }
}

TEST_F(DocsExamples, PoseCommandsWriteTheirResults) {
  fs::create_directory(folder_ / "photos");
  fs::copy_file(data_path("coco/images/000000000785.jpg"), folder_ / "photos/skier.jpg");
  fs::copy_file(folder_ / "photos/skier.jpg", folder_ / "group.jpg");
  output_of(here("sinew pose clip.mp4 --poses clip.jsonl"));
  for (const std::string& example : examples_like("sinew export (?!posenet).*")) output_of(here(example));
  RtspServer camera(folder_ / "clip.mp4");
  const UdpListener avatar;
  const std::set<std::string> examples = examples_like("sinew pose .*");
  EXPECT_THAT(examples, SizeIs(Ge(3)));
  for (const std::string& example : examples) {
    SCOPED_TRACE(example);
    const std::vector<std::string> outputs = matches_of(R"( (?:-o|--poses|--report) (\S\S+))", example);
    const auto is_written = [&](const std::string& name) {
      return fs::exists(folder_ / name) && !fs::is_empty(folder_ / name);
    };
    for (const std::string& name : outputs) fs::remove_all(folder_ / name);
    Process command(here("unset DISPLAY WAYLAND_DISPLAY; exec " +
                         edited(example, {{R"( camera\b)", " clip.mp4"},
                                          {R"( --(parts|backend|provider) \S+)", ""},
                                          {R"(mqtts?://\S+)", "-"},
                                          {R"(\w+://\S+)", camera.url()},
                                          {R"((?<=--vmc )\S+)", avatar.address()}})));
    if (example.find("--reconnect") != std::string::npos) {
      wait_until([&] { return std::ranges::all_of(outputs, is_written); }, [&] { return command.output(); });
      command.signal(SIGINT);
    }
    EXPECT_EQ(command.status(), 0) << command.output();
    EXPECT_TRUE(std::ranges::all_of(outputs, is_written));
    if (example.find("--vmc") != std::string::npos) {
      EXPECT_THAT(avatar.received(), ::testing::HasSubstr("LeftUpperLeg"));
    } else if (outputs.empty() && example.find("--rules") == std::string::npos) {
      expect_people(command.output());
    }
  }
}

TEST_F(DocsExamples, TheCProgramFindsThePerson) {
  const std::vector<std::string> programs = programs_in("c");
  ASSERT_THAT(programs, SizeIs(1));
  write_file_atomically(folder_ / "poses.c", edited(programs[0], {{"v4l2src", kCamera}}));
  const std::string output = output_of(
      here("cc -Wall -Werror poses.c -I" SINEW_SOURCE_FOLDER "/gst-plugins/api -L" SINEW_API_FOLDER
           " -lsinew-1.0 $(pkg-config --cflags --libs gstreamer-1.0); LD_LIBRARY_PATH=" SINEW_API_FOLDER
           " ./a.out"));
  EXPECT_THAT(matches_of(R"(^person 1 at (\d+))", output), SizeIs(Ge(kFrames * 9 / 10)));
}

TEST_F(DocsExamples, ThePythonProgramGetsJointsAndMasks) {
  const std::vector<std::string> programs = programs_in("python");
  ASSERT_THAT(programs, SizeIs(1));
  write_file_atomically(folder_ / "poses.py",
                        edited(programs[0], {{"v4l2src", kCamera}, {" drop=true", ""}}));
  const std::string output = output_of(here(concat(kPython, "poses.py")));
  EXPECT_THAT(matches_of(R"(^(1) \(33, 3\)$)", output), SizeIs(Ge(kFrames * 9 / 10)));
  EXPECT_THAT(matches_of(R"(^(\(256, 256\)) )", output), SizeIs(Ge(kFrames * 9 / 10)));
}

}  // namespace
}  // namespace sinew::test
