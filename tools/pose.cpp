#include <iostream>

#include "core/base/error.h"
#include "core/catalog/model_stages.h"
#include "tools/commands.h"
#include "tools/pose/camera.h"
#include "tools/pose/job.h"
#include "tools/pose/sinks.h"

namespace sinew::tools {
namespace {

volatile std::sig_atomic_t interrupted = 0;

/// Pressing Ctrl-C twice does no harm: the file is still finished.
void catch_interruptions() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = 1; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
}

/// Finds what would be wrong for every input alike.
void prepare(Batch& batch) {
  const PoseOptions& options = batch.options;
  const bool many = options.inputs.size() > 1;
  set_properties(child(make_bin("posedetect name=detector").get(), "detector").get(), options.detector);
  if (!options.output.empty() && !batch.paths.is_folder(options.output)) {
    if (many) fail("with several inputs, -o must name a folder");
    check_file_type(extension_of(options.output));
    batch.paths.claim(options.output);
  }
  if (!options.poses.empty() && !batch.paths.is_folder(options.poses)) {
    if (options.poses != "-") batch.paths.claim(options.poses);
    batch.common_poses = std::make_shared<PoseFile>(options.poses, options.format, many);
  }
  find_stages(options.detector.at("model"));
}

int run_all(Batch& batch) {
  const std::vector<std::string>& inputs = batch.options.inputs;
  std::vector<std::string> failed;
  size_t begun = 0;
  while (begun < inputs.size() && !interrupted) {
    const std::string& input = inputs[begun++];
    try {
      Job(batch, input, inputs.size() > 1 ? concat(begun, "/", inputs.size(), " ", input) : input).run();
    } catch (const Error& error) {
      std::cerr << "sinew: " << input << ": " << error.what() << '\n';
      failed.push_back(input);
    }
  }
  if (inputs.size() > 1) {
    std::cerr << begun - failed.size() << " of " << inputs.size() << " inputs done"
              << (failed.empty() ? "" : "; failed: " + join(failed)) << '\n';
  }
  return failed.empty() ? 0 : 1;
}

}  // namespace

int pose_command(CommandLine& line) {
  const PoseOptions options(line);
  start_gstreamer();
  if (options.list_cameras) {
    for (const std::string& camera : find_cameras()) std::cout << camera << '\n';
    return 0;
  }
  Batch batch{options, OutputPaths(options.inputs), nullptr, interrupted};
  prepare(batch);
  catch_interruptions();
  return run_all(batch);
}

}  // namespace sinew::tools
