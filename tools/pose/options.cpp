#include "tools/pose/options.h"

#include <algorithm>
#include <cstdlib>

#include "core/base/error.h"
#include "tools/terminal/public_name.h"

namespace sinew::tools {
namespace {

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
  const auto property = [&](const char* name, const char* placeholder, const char* help, char letter = 0) {
    line.option(name, placeholder, detector[name], help, letter);
  };
  property("model", "MODEL", "A catalog name, a file or FINDER,LANDMARKS (default: the best installed)", 'm');
  line.option("output", "PATH", output, "Write the video or photo with skeletons; a folder for many", 'o');
  line.option("poses", "PATH", poses, "Write the poses to a file, a folder, or - for standard output");
  line.option("format", "FORMAT", format, "jsonl or csv (default: by the file's name, else jsonl)");
  line.flag("force", force, "Replace even a file that is not an earlier result");
  line.flag("show", show, "Open a window even though a file is written");
  line.flag("loop", loop, "Play a video in the window again and again");
  line.flag("reconnect", reconnect, "Wait for a camera that is absent, fails or stalls, and go on");
  line.option("patience", "S", patience, "Seconds without a frame that count as a stall (default: 10)");
  line.flag("no-smoothing", no_smoothing, "Give each frame's joints as the model found them");
  line.flag("masks", masks, "Tint each person; needs a model that gives masks");
  line.flag("boxes", boxes, "Draw a box round each person");
  line.flag("mirrored", mirrored, "The input is a mirror image");
  property("tiles", "N", "Search in N tiles along the longer side; 0 is off (default: automatic)");
  property("max-poses", "N", "The most people in a frame");
  property("min-score", "SCORE", "Leave out people who score less, from 0 to 1");
  property("interval", "N", "Infer every nth frame, and predict the others");
  property("input-size", "WxH", "For a model with free sides");
  property("backend", "NAME", "auto, cpu, vulkan, opencl or cuda");
  property("precision", "NAME", "auto, fp32, fp16 or int8");
  property("threads", "N", "CPU threads (default: one for each big core)");
  line.flag("list-cameras", list_cameras, "List the cameras; the input `camera` means the first");
  const std::vector<std::string> operands = line.parse(0, SIZE_MAX);
  inputs = list_inputs(operands);
  has_many_inputs = operands.size() > 1 || (!inputs.empty() && inputs.front().location != operands.front());

  std::erase_if(detector, [](const auto& entry) { return entry.second.empty(); });
  if (no_smoothing) detector["smoothing"] = "false";
  if (mirrored) detector["mirrored"] = "true";
  if (masks) overlay["draw-mask"] = "true";
  if (boxes) overlay["draw-box"] = "true";

  if (inputs.empty() && !list_cameras)
    fail(
        "name an input: a video, a photo, a folder, a URL or `camera`. `sinew pose --help` lists the "
        "options");
  if (!writes_results() && !show) {
    show = format.empty() && has_display();
    if (!show) poses = "-";
  }
  if (loop && writes_results()) fail("--loop works only with a window and no other output");
  if (reconnect &&
      (loop || std::ranges::any_of(inputs, [](const Input& input) { return input.path().has_value(); })))
    fail("--reconnect takes only cameras and URLs, and no --loop");
  for (const std::string& path : {output, poses}) {
    if (path.find("://") != std::string::npos || path.starts_with("gst:"))
      fail("cannot write to ", public_name(path), "; name a file or a folder");
  }
  if (patience <= 0) fail("--patience is ", patience, "; give more than 0 seconds");
  if (!format.empty() && format != "csv" && format != "jsonl")
    fail("--format is '", format, "'; give jsonl or csv");
}

}  // namespace sinew::tools
