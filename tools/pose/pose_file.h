#pragma once

#include <memory>
#include <string>

#include "core/pose/pose_json.h"
#include "tools/pose/descriptor.h"

namespace sinew::tools {

/// Which frame of which input.
struct FramePlace {
  std::string input;
  /// From 0.
  uint64_t number = 0;
  std::optional<Time> position;
};

/// Poses as JSON lines or CSV. The file is created with the first frame, and holds only whole frames,
/// also when the disk fills.
class PoseFile {
 public:
  /// The path `-` is standard output. With `many_inputs`, each JSON line names its input as its `stream`.
  PoseFile(std::string path, const std::string& format, bool many_inputs);

  const std::string& path() const { return path_; }
  /// Throws if the file cannot be written.
  void write(const FramePlace& place, FrameLabel label, const PoseSet& set);
  /// Gives a CSV file with nobody in it its header, and puts the file on the disk. Throws if that fails.
  void finish();

 private:
  void create();
  void append(std::string_view text);
  [[noreturn]] void give_up(const char* reason);
  std::string csv_rows(const FramePlace& place, const PoseSet& set);

  std::string path_;
  bool is_csv_;
  bool many_inputs_;
  std::shared_ptr<const Skeleton> skeleton_;
  bool has_header_ = false;
  /// Once a frame is missing, no more are written.
  const char* failure_ = nullptr;
  Descriptor file_;
};

}  // namespace sinew::tools
