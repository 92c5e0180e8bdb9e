#pragma once

#include <map>

#include "tools/pose/options.h"
#include "tools/pose/pending_file.h"
#include "tools/pose/writer.h"

namespace sinew::tools {

/// What became of an input, from the best to the worst for a file that it shares with others.
enum class Ending {
  Done,
  /// It failed before its first frame.
  PassedOver,
  /// It was stopped, or failed half way.
  Unfinished,
};

/// Decides where the results of one command's inputs go. Any thread may ask.
class Outputs {
 public:
  /// Throws for what would be wrong for every input alike.
  explicit Outputs(const PoseOptions& options);

  /// They are open. Inputs may share them, and each connection to a camera does.
  std::vector<Writer*> writers_for(const Input& input, bool is_live);
  /// Null if no picture is wanted.
  std::unique_ptr<PendingFile> picture_for(const Input& input, bool is_photo, bool is_live);
  /// These complete an input's own files, and those that all share. If one fails they go on, and throw at the
  /// end.
  void finish(const Input& input, Ending ending);
  void finish(Ending worst);

 private:
  using Maker = std::unique_ptr<Writer> (*)(const WriterSetup&);

  /// A folder in which each input gets a file.
  struct Folder {
    std::string path;
    std::string file_ending;
    Maker make;
  };
  struct Shared {
    std::string path;
    std::unique_ptr<Writer> writer;
  };

  void add(const std::string& path, OutputKind kind, const std::string& file_ending, Maker make);
  void add_shared(const std::string& path, Maker make);
  std::string claim_common(const std::string& path, OutputKind kind);

  const PoseOptions& options_;
  OutputPaths paths_;
  bool has_camera_;
  std::vector<Folder> folders_;
  std::vector<Shared> shared_;
  std::mutex mutex_;
  std::map<const Input*, std::vector<std::unique_ptr<Writer>>> own_;
  std::map<const Input*, std::string> picture_paths_;
};

}  // namespace sinew::tools
