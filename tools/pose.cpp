#include <csignal>
#include <iostream>

#include "tools/commands.h"
#include "tools/pose/batch.h"
#include "tools/pose/camera.h"
#include "tools/pose/model.h"
#include "tools/pose/photo_file.h"
#include "tools/pose/signals.h"

namespace sinew::tools {
namespace {

int carry_out(PoseOptions& options) {
  if (options.list_cameras) {
    for (const std::string& camera : find_cameras()) std::cout << camera << '\n';
    return 0;
  }
  // What would be wrong for every input alike is found first.
  const auto skeleton = choose_model(options);
  set_properties(child(make_bin("posedetect name=detector").get(), "detector").get(), options.detector);
  catch_interruptions();
  // The video must be finished, even if whoever reads the poses has gone.
  if (!options.output.empty()) std::signal(SIGPIPE, SIG_IGN);
  return run_batch(options, *skeleton) ? 0 : 1;
}

}  // namespace

int pose_command(CommandLine& line) {
  PoseOptions options(line);
  start_gstreamer();
  clean_debug_log(options.inputs);
  register_photo_types();
  const int status = carry_out(options);
  // Only then do tracers report. It waits for every thread, so nobody else should pay for it.
  if (g_getenv("GST_TRACERS")) gst_deinit();
  return status;
}

}  // namespace sinew::tools
