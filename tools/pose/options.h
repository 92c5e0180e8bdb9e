#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/terminal/command_line.h"

namespace sinew::tools {

/// Element properties, as gst-launch would take them.
using Properties = std::map<std::string, std::string>;

struct PoseOptions {
  std::vector<std::string> inputs;
  std::string output;
  std::string poses;
  /// `jsonl` or `csv`.
  std::string format;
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
};

}  // namespace sinew::tools
