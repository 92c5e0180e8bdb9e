#pragma once

#include <map>

#include "tools/pose/options.h"
#include "tools/pose/pending_file.h"
#include "tools/pose/pose_file.h"

namespace sinew::tools {

/// What became of an input, from the best to the worst for a pose file that it shares with others.
enum class Ending {
  Done,
  /// It failed before its first frame.
  PassedOver,
  /// It was stopped, or failed half way.
  Unfinished,
};

/// Decides which files the inputs of one command are written to. Any thread may ask.
class Outputs {
 public:
  /// Throws for what would be wrong for every input alike.
  Outputs(const PoseOptions& options, const Skeleton& skeleton);

  /// Open, or null if no poses are wanted. Inputs may share one, and each connection to a camera does.
  PoseFile* poses_for(const Input& input, bool is_live);
  /// Null if no picture is wanted.
  std::unique_ptr<PendingFile> picture_for(const Input& input, bool is_photo, bool is_live);
  /// Each throws if a pose file cannot be completed: an input's own, and the one that all share.
  void finish(const Input& input, Ending ending);
  void finish(Ending worst);

 private:
  bool is_folder(const std::string& given) const;
  std::string claim_common(const std::string& path, OutputKind kind);

  const PoseOptions& options_;
  PoseFile::Format format_;
  OutputPaths paths_;
  std::unique_ptr<PoseFile> common_poses_;
  std::mutex mutex_;
  std::map<const Input*, PoseFile> own_poses_;
  std::map<const Input*, std::string> picture_paths_;
};

}  // namespace sinew::tools
