#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "core/pose/pose_json.h"

namespace sinew::tools {

/// Which frame of which input.
struct FramePlace {
  std::string input;
  /// From 0.
  uint64_t number = 0;
  std::optional<Time> position;
};

/// Poses as JSON lines or CSV. The file is created with the first frame, and is whole after each.
class PoseFile {
 public:
  /// The path `-` is standard output. With `many_inputs`, each JSON line names its input as its `stream`.
  PoseFile(std::string path, const std::string& format, bool many_inputs);
  /// Gives a CSV file with nobody in it its header.
  ~PoseFile();

  const std::string& path() const { return path_; }
  /// Throws if the file cannot be written.
  void write(const FramePlace& place, FrameLabel label, const PoseSet& set);

 private:
  std::string csv_rows(const FramePlace& place, const PoseSet& set);

  std::string path_;
  bool is_csv_;
  bool many_inputs_;
  std::shared_ptr<const Skeleton> skeleton_;
  bool has_header_ = false;
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, std::fclose};
};

}  // namespace sinew::tools
