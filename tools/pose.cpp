#include <csignal>
#include <iostream>

#include "tools/commands.h"
#include "tools/pose/analysis.h"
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
  choose_model(options);
  check_inputs_suit_outputs(options);
  if (options.needs_inference()) check_analysis(options);
  catch_interruptions();
  // The files must be finished, even if whoever reads standard output has gone.
  if (options.writes_beyond_standard_output()) std::signal(SIGPIPE, SIG_IGN);
  return run_batch(options) ? 0 : 1;
}

}  // namespace

int pose_command(CommandLine& line) {
  PoseOptions options(line);
  const bool needs_gstreamer = options.needs_inference() || options.list_cameras;
  if (needs_gstreamer) {
    start_gstreamer();
    clean_debug_log(options.inputs);
    register_photo_types();
  }
  const int status = carry_out(options);
  // Only then do tracers report. It waits for every thread, so nobody else should pay for it.
  if (needs_gstreamer && g_getenv("GST_TRACERS")) gst_deinit();
  return status;
}

}  // namespace sinew::tools
