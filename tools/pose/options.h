#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/motion/rules.h"
#include "tools/pose/input.h"
#include "tools/pose/pose_format.h"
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
  PoseFormat format = PoseFormat::JsonLines;
  bool angles = false;
  std::string rules_file;
  Rules rules;
  /// A path, `-` or a broker's URL, which may hold a password.
  std::string events;
  std::string report;
  std::string vmc;
  /// For TRC, BVH and VMC: an id, or 0 to let Sinew choose.
  int person = 0;
  /// For TRC and BVH, in metres.
  std::optional<float> height;
  bool force = false;
  bool show = false;
  bool loop = false;
  bool reconnect = false;
  /// Seconds without a frame, after which a camera has stalled.
  double patience = 10;
  bool list_cameras = false;
  Properties detector;
  Properties overlay;

  /// Parses the line, and reads the rules. With no output named, there is a window if there is a display, and
  /// else poses on standard output. Events go there unless they have another target.
  explicit PoseOptions(CommandLine& line);

  /// There is more than a window or an avatar.
  bool writes_results() const {
    return !output.empty() || !poses.empty() || !events.empty() || !report.empty();
  }
  /// Something is written that is of use even if standard output is closed.
  bool writes_beyond_standard_output() const;
  /// OpenPose's JSON goes to a folder.
  bool writes_frame_files() const;
  /// The poses go to TRC or BVH files, each of one person.
  bool writes_clips() const {
    return !poses.empty() && (format == PoseFormat::Trc || format == PoseFormat::Bvh);
  }
  /// A mistyped URL counts too, so that its password does not become the name of a file.
  bool publishes_events() const;
  bool draws() const { return show || !output.empty(); }
  bool hides_something() const { return overlay.contains("privacy") && overlay.at("privacy") != "none"; }
  bool needs_inference() const;
  /// A folder that exists, a path that ends in a slash or, with many inputs, one with no extension.
  bool is_folder(const std::string& given) const;

 private:
  void choose_outputs(const std::string& format_name);
  void check() const;
  void check_saved_inputs() const;
};

}  // namespace sinew::tools
