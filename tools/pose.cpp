#include <iostream>

#include "core/base/error.h"
#include "core/describe/model_stages.h"
#include "tools/commands.h"
#include "tools/pose/reconnect.h"

namespace sinew::tools {
namespace {

volatile std::sig_atomic_t interrupted = 0;

/// Pressing Ctrl-C twice does no harm: the file is still finished.
void catch_interruptions(const PoseOptions& options) {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = 1; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // nohup has asked for it to be ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  // The video must be finished, even if whoever reads the poses has gone.
  if (!options.output.empty()) std::signal(SIGPIPE, SIG_IGN);
}

int run_all(Batch& batch) {
  const std::vector<std::string>& inputs = batch.options.inputs;
  std::vector<std::string> failed;
  size_t begun = 0;
  while (begun < inputs.size() && !interrupted) {
    const std::string& input = inputs[begun++];
    try {
      const std::string title = inputs.size() > 1 ? concat(begun, "/", inputs.size(), " ", input) : input;
      History history;
      batch.options.reconnect ? run_reconnecting(batch, input) : Job(batch, input, title, history).run();
    } catch (const Error& error) {
      std::cerr << "sinew: " << input << ": " << error.what() << '\n';
      failed.push_back(input);
    }
  }
  batch.outputs.finish();
  if (inputs.size() > 1) {
    std::cerr << begun - failed.size() << " of " << inputs.size() << " inputs done"
              << (failed.empty() ? "" : "; failed: " + join(failed)) << '\n';
  }
  return failed.empty() ? 0 : 1;
}

int carry_out(const PoseOptions& options) {
  if (options.list_cameras) {
    for (const std::string& camera : find_cameras()) std::cout << camera << '\n';
    return 0;
  }
  // What would be wrong for every input alike is found first.
  set_properties(child(make_bin("posedetect name=detector").get(), "detector").get(), options.detector);
  Batch batch{options, Outputs(options), interrupted};
  find_stages(options.detector.at("model"));
  catch_interruptions(options);
  return run_all(batch);
}

}  // namespace

int pose_command(CommandLine& line) {
  const PoseOptions options(line);
  start_gstreamer();
  const int status = carry_out(options);
  // Only then do tracers report. It waits for every thread, so nobody else should pay for it.
  if (g_getenv("GST_TRACERS")) gst_deinit();
  return status;
}

}  // namespace sinew::tools
