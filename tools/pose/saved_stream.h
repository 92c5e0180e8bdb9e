#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/pose/pose_json.h"
#include "tools/pose/input.h"

// Pose files of JSON lines, as an input.

namespace sinew::tools {

class SavedText;

/// The lines of a pose file that come from one video, photo or camera.
struct SavedStream {
  struct Line {
    size_t offset;
    size_t size;
  };

  std::string path;
  /// Empty if the lines name none.
  std::string name;
  bool is_one_of_several = false;
  bool is_from_camera = false;
  /// Those that can be read. Without any, the layout has no skeleton.
  std::vector<Line> lines;
  PoseLayout layout;
  /// Why some lines cannot be read. Empty if all can.
  std::string damage;
  /// Kept open only for the streams of one file to share, since a folder may hold more files than can be
  /// open.
  std::shared_ptr<const SavedText> text;
};

/// By its extension or its first character. The file may still be damaged, or in a format that is not read.
bool is_meant_as_pose_file(const std::string& path);
/// For choosing among a folder's files: it starts as JSON lines of poses do, and is no draft or partial
/// result.
bool is_finished_pose_file(const std::string& path);

/// Checks the whole file, and gives at least one stream. It does not throw: any fault is a stream's `damage`.
std::vector<SavedStream> scan_pose_file(const std::string& path);

class SavedReader {
 public:
  /// Throws if the file can no longer be read.
  explicit SavedReader(const SavedStream& stream);

  /// One of the stream's lines, turned upright.
  PoseRecord read(size_t index) const;

 private:
  const SavedStream& stream_;
  std::shared_ptr<const SavedText> text_;
};

}  // namespace sinew::tools
