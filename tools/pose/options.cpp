#include "tools/pose/options.h"

#include <glib.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "backends/events.h"
#include "core/base/error.h"
#include "tools/pose/paths.h"
#include "tools/terminal/public_name.h"

namespace sinew::tools {
namespace {

constexpr double kLeastHeight = 0.3;
constexpr double kMostHeight = 3;

/// These have no bearing on which poses are found, or name the joints of a saved file.
constexpr const char* kHarmlessToSavedPoses[] = {"model", "backend", "provider", "precision", "threads"};

bool is_saved(const Input& input) { return input.saved != nullptr; }

bool has_display() {
  const auto is_set = [](const char* name) { return std::getenv(name) && *std::getenv(name); };
  return is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
}

}  // namespace

PoseOptions::PoseOptions(CommandLine& line) {
  bool no_smoothing = false;
  bool masks = false;
  bool boxes = false;
  bool mirrored = false;
  bool no_skeleton = false;
  std::string format_name;
  double metres = NAN;
  const auto property = [&](const char* name, const char* placeholder, const char* help, char letter = 0) {
    line.option(name, placeholder, detector[name], help, letter);
  };
  property("model", "MODEL", "A catalog name, a file or FINDER,LANDMARKS (default: the best installed)", 'm');
  line.option("output", "PATH", output, "Write the video or photo with skeletons; a folder for many", 'o');
  line.option("poses", "PATH", poses, "Write the poses to a file, a folder, or - for standard output");
  line.option("format", "FORMAT", format_name,
              "jsonl, csv, trc, bvh, coco or openpose (default: by the name)");
  property("parts", "LIST", "Also find hands, face or hands,face");
  line.flag("angles", angles, "Give each pose its joint and segment angles, and draw the main ones");
  line.option("rules", "FILE", rules_file, "Watch zones, lines, repetitions and falls");
  line.option("events", "TARGET", events, "Where the rules' events go: a path, - or mqtt://HOST:PORT/TOPIC");
  line.option("report", "PATH", report, "Write a web page of angles, repetitions and events");
  line.option("vmc", "HOST[:PORT]", vmc, "Drive an avatar over OSC, in the VMC protocol");
  line.option("person", "ID", person, "Whom TRC, BVH and VMC follow", 1);
  line.option("height", "METRES", metres, "The person's height, which scales TRC and BVH");
  line.flag("force", force, "Replace even a file that is not an earlier result");
  line.flag("show", show, "Open a window even though a file is written");
  line.flag("loop", loop, "Play a video in the window again and again");
  line.flag("reconnect", reconnect, "Wait for a camera that is absent, fails or stalls, and go on");
  line.option("patience", "S", patience, "Seconds without a frame that count as a stall (default: 10)");
  line.flag("no-smoothing", no_smoothing, "Give each frame's joints as the model found them");
  line.flag("masks", masks, "Tint each person; needs a model that gives masks");
  line.flag("boxes", boxes, "Draw a box round each person");
  line.option("draw-angles", "LIST", overlay["angles"], "The angles to draw, as in left_knee,trunk");
  line.flag("no-skeleton", no_skeleton, "Draw no skeletons");
  line.option("privacy", "WHAT", overlay["privacy"], "Hide heads, people, background or all in the picture");
  line.option("privacy-style", "STYLE", overlay["privacy-style"], "blur or mask");
  line.flag("mirrored", mirrored, "The input is a mirror image");
  property("tiles", "N", "Search in N tiles along the longer side; 0 is off (default: automatic)");
  property("max-poses", "N", "The most people in a frame");
  property("min-score", "SCORE", "Leave out people who score less, from 0 to 1");
  property("interval", "N", "Infer every nth frame, and predict the others");
  property("input-size", "WxH", "For a model with free sides");
  property("backend", "NAME", "auto, cpu, vulkan, opencl, cuda or onnxruntime");
  property("provider", "NAME[,K=V...]", "ONNX Runtime's execution provider, and its options");
  property("precision", "NAME", "auto, fp32, fp16 or int8");
  property("threads", "N", "CPU threads (default: one for each big core)");
  line.flag("list-cameras", list_cameras, "List the cameras; the input `camera` means the first");
  const std::vector<std::string> operands = line.parse(0, SIZE_MAX);
  inputs = list_inputs(operands);
  has_many_inputs = inputs.size() > 1 || (!inputs.empty() && inputs.front().location != operands.front());

  for (Properties* properties : {&detector, &overlay})
    std::erase_if(*properties, [](const auto& entry) { return entry.second.empty(); });
  if (no_smoothing) detector["smoothing"] = "false";
  if (mirrored) detector["mirrored"] = "true";
  if (masks) overlay["draw-mask"] = "true";
  if (boxes) overlay["draw-box"] = "true";
  if (angles || overlay.contains("angles")) overlay["draw-angles"] = "true";
  if (no_skeleton) overlay["draw-skeleton"] = "false";
  if (metres < kLeastHeight || metres > kMostHeight)
    fail("--height is ", metres, "; give it in metres, from ", kLeastHeight, " to ", kMostHeight);
  if (!std::isnan(metres)) height = static_cast<float>(metres);

  if (inputs.empty() && !list_cameras)
    fail(
        "name an input: a video, a photo, a folder, a URL or `camera`. `sinew pose --help` lists the "
        "options");
  for (const std::string& path : {output, poses, report, publishes_events() ? "" : events}) {
    if (path.find("://") != std::string::npos || path.starts_with("gst:"))
      fail("cannot write to ", public_name(path), "; name a file or a folder");
  }
  if (publishes_events() && events.find("://") == std::string::npos)
    fail("--events has a mistyped URL; give it as mqtt://HOST:PORT/TOPIC");
  if (rules_file.find("://") != std::string::npos)
    fail("--rules takes no URL; download ", public_name(rules_file), " and name the file");
  choose_outputs(format_name);
  check();
  check_saved_inputs();
  if (!rules_file.empty()) rules = Rules::load(rules_file);
}

void PoseOptions::choose_outputs(const std::string& format_name) {
  const bool has_rules = !rules_file.empty();
  if (!writes_results() && !show && vmc.empty()) {
    show = format_name.empty() && has_display() && std::ranges::none_of(inputs, is_saved);
    if (!show && !has_rules) poses = "-";
  }
  if (!format_name.empty() && poses.empty() && !draws()) poses = "-";
  if (has_rules && events.empty() && report.empty() && !loop) {
    if (poses == "-") fail("the poses go to standard output, so say with --events where the events go");
    events = "-";
  }
  if (!format_name.empty()) {
    format = format_named(format_name);
  } else if (!is_folder(poses)) {
    format = format_of_file(poses);
  }
}

void PoseOptions::check() const {
  if (loop && writes_results()) fail("--loop works only with a window or --vmc, and no other output");
  if (reconnect &&
      (loop || std::ranges::any_of(inputs, [](const Input& input) { return input.path().has_value(); })))
    fail("--reconnect takes only cameras and URLs, and no --loop");
  if (patience <= 0) fail("--patience is ", patience, "; give more than 0 seconds");
  if (!events.empty() && rules_file.empty()) fail("--events needs --rules, which say what an event is");
  if ((report == "-" && (poses == "-" || events == "-")) ||
      (poses == "-" && events == "-" && format != PoseFormat::JsonLines))
    fail("only JSON lines of poses and of events can share standard output; name a file for one of them");
  for (const auto& [path, extensions] :
       {std::pair<std::string, std::vector<std::string>>{report, {"html", "htm"}},
        {publishes_events() ? "" : events, {"jsonl", "ndjson", "json", "events", "log", "txt"}}}) {
    const std::string extension = extension_of(path);
    if (!extension.empty() && !is_folder(path) && std::ranges::count(extensions, extension) == 0)
      fail("will not write ", path, ", as its content would not be .", extension, ". Name a .",
           extensions.front(), " file");
  }
  if (height && !writes_clips()) fail("--height is for TRC and BVH files only");
  if (person > 0 && !writes_clips() && vmc.empty()) fail("--person is for TRC, BVH and --vmc only");
  if (!vmc.empty() && inputs.size() > 1 && std::ranges::any_of(inputs, &Input::is_known_to_be_live))
    fail("--vmc drives one avatar, so a camera must be its only input");
  if (overlay.contains("privacy-style") && !overlay.contains("privacy"))
    fail("--privacy-style needs --privacy, which says what to hide");
}

void PoseOptions::check_saved_inputs() const {
  const auto saved = std::ranges::find_if(inputs, is_saved);
  if (saved == inputs.end()) return;
  if (draws())
    fail(saved->location, " holds poses and no pictures, so -o and --show have nothing to draw on");
  for (const auto& [name, value] : detector) {
    if (std::ranges::count(kHarmlessToSavedPoses, name) == 0)
      std::cerr << concat("sinew: saved poses are taken as they are, whatever --",
                          name == "smoothing" ? "no-" : "", name, " says\n");
  }
}

bool PoseOptions::writes_beyond_standard_output() const {
  return std::ranges::any_of(std::initializer_list<std::string>{output, poses, events, report},
                             [](const std::string& path) { return !path.empty() && path != "-"; });
}

bool PoseOptions::writes_frame_files() const {
  if (format != PoseFormat::OpenPose || poses.empty() || is_stream(poses)) return false;
  return is_folder(poses) || (extension_of(poses).empty() && !g_file_test(poses.c_str(), G_FILE_TEST_EXISTS));
}

bool PoseOptions::publishes_events() const { return is_meant_as_url(events); }

bool PoseOptions::needs_inference() const { return !std::ranges::all_of(inputs, is_saved); }

bool PoseOptions::is_folder(const std::string& given) const {
  if (g_file_test(given.c_str(), G_FILE_TEST_EXISTS)) return g_file_test(given.c_str(), G_FILE_TEST_IS_DIR);
  return given.ends_with('/') || (has_many_inputs && given != "-" && extension_of(given).empty());
}

}  // namespace sinew::tools
