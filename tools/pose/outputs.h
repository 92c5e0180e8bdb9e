#pragma once

#include "tools/pose/options.h"
#include "tools/pose/pending_file.h"
#include "tools/pose/pose_file.h"
#include "tools/pose/sinks.h"

namespace sinew::tools {

/// Decides which files the inputs of one command are written to.
class Outputs {
 public:
  /// Throws for what would be wrong for every input alike.
  explicit Outputs(const PoseOptions& options);

  /// Null if no poses are wanted. Inputs may share one, and each connection to a camera does.
  std::shared_ptr<PoseFile> poses_for(const std::string& input);
  /// Null if no picture is wanted.
  std::unique_ptr<PendingFile> picture_for(const std::string& input, Footage footage);
  /// Each throws if a file cannot be completed: an input's own, and the one that all share.
  void finish(const std::shared_ptr<PoseFile>& poses);
  void finish();

 private:
  const PoseOptions& options_;
  OutputPaths paths_;
  std::shared_ptr<PoseFile> common_poses_;
  /// Empty unless every picture goes by one name.
  std::string common_picture_;
};

}  // namespace sinew::tools
