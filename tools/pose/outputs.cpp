#include "tools/pose/outputs.h"

#include <iostream>

#include "core/base/error.h"

namespace sinew::tools {

Outputs::Outputs(const PoseOptions& options) : options_(options), paths_(options.inputs) {
  const bool many = options.inputs.size() > 1;
  if (!options.output.empty() && !paths_.is_folder(options.output)) {
    if (many) fail("with several inputs, -o must name a folder");
    check_file_type(extension_of(options.output));
    common_picture_ = paths_.claim(options.output);
  }

  std::string path = options.poses;
  if (path.empty() || (paths_.is_folder(path) && many)) return;
  if (paths_.is_folder(path)) {
    path = paths_.claim_in(path, options.inputs.front(), "." + options.format);
  } else if (path != "-") {
    paths_.claim(path);
  }
  if (options.reconnect && path != "-" && paths_.unused_like(path) != path) {
    const std::string earlier = std::exchange(path, paths_.unused_like(path));
    std::cerr << "sinew: " << earlier << " is kept, so the poses go to " << path << '\n';
  }
  common_poses_ = std::make_shared<PoseFile>(path, options.format, many);
}

std::shared_ptr<PoseFile> Outputs::poses_for(const std::string& input) {
  if (common_poses_ || options_.poses.empty()) return common_poses_;
  return std::make_shared<PoseFile>(paths_.claim_in(options_.poses, input, "." + options_.format),
                                    options_.format, false);
}

std::unique_ptr<PendingFile> Outputs::picture_for(const std::string& input, Footage footage) {
  if (options_.output.empty()) return nullptr;
  std::string path = common_picture_;
  if (path.empty())
    path = paths_.claim_in(options_.output, input,
                           "-pose." + default_file_type(extension_of(input), footage == Footage::Photo));
  if (options_.reconnect) path = paths_.unused_like(common_picture_ = path);
  return std::make_unique<PendingFile>(
      path, footage == Footage::Live ? PendingFile::Content::Unique : PendingFile::Content::Repeatable,
      paths_);
}

void Outputs::finish(const std::shared_ptr<PoseFile>& poses) {
  if (poses && poses != common_poses_) poses->finish();
}

void Outputs::finish() {
  if (common_poses_) common_poses_->finish();
}

}  // namespace sinew::tools
