#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/pose/input.h"
#include "tools/terminal/command_line.h"

namespace sinew::tools {

/// Element properties, as gst-launch would take them.
using Properties = std::map<std::string, std::string>;

struct PoseOptions {
  std::vector<Input> inputs;
  /// There are several inputs, or a folder, however many files it holds.
  bool has_many_inputs = false;
  std::string output;
  std::string poses;
  /// `jsonl`, `csv`, or empty to go by the name.
  std::string format;
  bool force = false;
  bool show = false;
  bool loop = false;
  bool reconnect = false;
  /// Seconds without a frame, after which a camera has stalled.
  double patience = 10;
  bool list_cameras = false;
  Properties detector;
  Properties overlay;

  /// Parses the line. With no output named, there is a window if there is a display, and else poses on
  /// standard output.
  explicit PoseOptions(CommandLine& line);

  /// There is more than a window.
  bool writes_results() const { return !output.empty() || !poses.empty(); }
};

}  // namespace sinew::tools
